#include "launch/status/status_server.hpp"

#include <boost/asio/write.hpp>

#include "launch/os/local_socket.hpp"
#include "launch/protocol/wire.hpp"

namespace rondo::launch {
namespace {

/// Lives for as long as a handler holds it.
struct Visit {
  asio::posix::stream_descriptor socket;
  Question question{};
  std::string answer = {};
};

void send_answer(const std::shared_ptr<Visit>& visit, const JobStatus& status) {
  visit->answer =
      wire::encode(Answer(Hello{std::string(version), topology::host_name(), getpid()})) + wire::encode(Answer(status));
  asio::async_write(visit->socket, asio::buffer(visit->answer), [visit](boost::system::error_code, std::size_t) {});
}

}  // namespace

StatusServer::StatusServer(asio::io_context& loop, Look look)
    : loop_(loop), look_(std::move(look)), listener_(loop, listen_locally(new_desk_name()).release()) {
  listener_.non_blocking(true);
  await_visitor();
}

void StatusServer::await_visitor() {
  listener_.async_wait(asio::posix::descriptor_base::wait_read, [this](boost::system::error_code) {
    Descriptor visitor(accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
    // For want of descriptors, say. A question must not end the job.
    if (!visitor) return retry_.start(1, [this] { await_visitor(); });
    await_visitor();
    if (peer_of(visitor).uid == geteuid()) serve(std::move(visitor));
  });
}

void StatusServer::serve(Descriptor visitor) {
  const auto visit = std::make_shared<Visit>(Visit{{loop_, visitor.release()}});
  visit->socket.async_read_some(asio::buffer(&visit->question, 1),
                                [this, visit](boost::system::error_code gone, std::size_t) {
                                  if (gone) return;
                                  look_(visit->question == Question::with_stacks ? seconds_for_asked_stacks : 0,
                                        [visit](const JobStatus& status) { send_answer(visit, status); });
                                });
}

}  // namespace rondo::launch
