#pragma once

#include "launch/os/event_loop.hpp"

// Asio needs the header above to come first.
#include <boost/asio/write.hpp>

#include "launch/os/local_socket.hpp"
#include "launch/protocol/wire.hpp"
#include "launch/status/status_client.hpp"

namespace rondo::launch {

/// The launcher's end of `rondo status`. It serves only the job's owner, and nothing that a client does can block it.
class StatusServer {
 public:
  using Collect = std::function<void(double seconds_for_stacks, OnStatus)>;

  StatusServer(asio::io_context& loop, Collect collect)
      : loop_(loop), collect_(std::move(collect)), listener_(loop, listen_locally(new_status_socket_name()).release()) {
    listener_.non_blocking(true);
    await_client();
  }

 private:
  /// A client lives for as long as a handler holds it.
  struct Client {
    asio::posix::stream_descriptor socket;
    StatusRequest request = StatusRequest::plain;
    std::string reply = {};
  };

  void await_client() {
    listener_.async_wait(asio::posix::descriptor_base::wait_read, [this](boost::system::error_code) {
      Descriptor socket(accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
      // Accepting can fail, as for want of descriptors, and that must not end the job.
      if (!socket) return retry_.start(1, [this] { await_client(); });
      await_client();
      if (peer_of(socket).uid == geteuid()) serve(std::make_shared<Client>(Client{{loop_, socket.release()}}));
    });
  }

  void serve(const std::shared_ptr<Client>& client) {
    const auto on_request = [this, client](boost::system::error_code closed, std::size_t) {
      const double seconds_for_stacks = client->request == StatusRequest::with_stacks ? stack_trace_seconds : 0;
      if (!closed) collect_(seconds_for_stacks, std::bind_front(send_reply, client));
    };
    client->socket.async_read_some(asio::buffer(&client->request, 1), on_request);
  }

  static void send_reply(const std::shared_ptr<Client>& client, const JobStatus& status) {
    client->reply = wire::encode(StatusReply(own_version_info())) + wire::encode(StatusReply(status));
    asio::async_write(client->socket, asio::buffer(client->reply), [client](boost::system::error_code, std::size_t) {});
  }

  asio::io_context& loop_;
  Collect collect_;
  asio::posix::stream_descriptor listener_;
  Timer retry_{loop_};
};

}  // namespace rondo::launch
