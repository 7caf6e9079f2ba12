#include "comm/connect/listener.hpp"

#include <boost/asio/ip/v6_only.hpp>
#include <fmt/format.h>

#include <limits>

#include "topology/machine/machine.hpp"

namespace rondo::comm {
namespace {

using asio::ip::tcp;

constexpr double patience_with_callers_seconds = 10;

/// One socket serves IPv4 and IPv6, unless the kernel lacks the latter.
PendingConnection::ErrorCode try_to_listen(tcp::acceptor& acceptor, std::uint16_t port) {
  PendingConnection::ErrorCode error;
  const tcp protocol = acceptor.open(tcp::v6(), error) ? tcp::v4() : tcp::v6();
  if (protocol == tcp::v4()) acceptor.open(protocol);
  if (protocol == tcp::v6()) acceptor.set_option(asio::ip::v6_only(false));
  ::fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  // The last job's connections may linger on the port for a minute.
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  // The kernel cuts the backlog down to net.core.somaxconn.
  if (acceptor.bind({protocol, port}, error) || acceptor.listen(std::numeric_limits<int>::max(), error)) {
    acceptor.close();
  }
  return error;
}

}  // namespace

Listener::Listener(asio::io_context& loop, PortRange ports, const Secret& secret,
                   std::function<Answer(const HandshakePayload&)> answer)
    : loop_(loop), acceptor_(loop), secret_(secret), answer_(std::move(answer)) {
  PendingConnection::ErrorCode error;
  // Twice round, since two processes that listen on a port in the same instant may both be refused it.
  const int count = ports.last - ports.first + 1;
  for (int i = 0; i < 2 * count && !acceptor_.is_open(); ++i) error = try_to_listen(acceptor_, ports.first + i % count);
  if (error) {
    const std::string where =
        ports.first == 0 ? "any port" : fmt::format("any of --ports {}-{}", ports.first, ports.last);
    throw Error(fmt::format("cannot listen on {} of {}: {}", where, topology::host_name(), error.message()));
  }
  accept();
}

void Listener::accept() {
  const auto line = std::make_shared<PendingConnection>(loop_);
  acceptor_.async_accept(line->socket, [this, line](PendingConnection::ErrorCode error) {
    if (error == asio::error::no_descriptors || error == boost::system::errc::too_many_files_open_in_system) {
      throw Error(fmt::format("cannot accept a connection on {}: {}; raise the limit (ulimit -n)",
                              topology::host_name(), error.message()));
    }
    // Any other error is the caller's: see accept(2).
    if (!error) greet(line);
    accept();
  });
}

void Listener::greet(const std::shared_ptr<PendingConnection>& line) {
  std::erase_if(unproven_, [](const std::weak_ptr<PendingConnection>& other) { return other.expired(); });
  if (unproven_.size() + 1 == descriptors) {
    // If that was one of the job's own, it will call again.
    unproven_.front().lock()->socket.close();
    unproven_.pop_front();
  }
  unproven_.push_back(line);

  line->hang_up_after(patience_with_callers_seconds);
  line->say(line->handshake.of_listener = Greeting::fresh());
  line->expect(line->handshake.of_caller, [this, &line = *line](PendingConnection::ErrorCode error) {
    const Greeting& greeting = line.handshake.of_caller;
    if (!error && greeting.mark == Greeting::this_mark && greeting.protocol == Greeting::this_protocol)
      hear_request(line);
  });
}

void Listener::hear_request(PendingConnection& line) {
  line.expect(line.heard, [this, &line](PendingConnection::ErrorCode error) {
    if (error || !line.handshake.verify(secret_, Role::caller, line.heard)) return;
    const Answer answer = answer_(line.heard.note);
    line.say(line.handshake.sign(secret_, Role::listener, answer.reply));
    if (answer.take) answer.take(line.release());
  });
}

}  // namespace rondo::comm
