#include "comm/connect/listener.hpp"

#include <boost/asio/ip/v6_only.hpp>
#include <fmt/format.h>

#include <limits>

#include "topology/machine/machine.hpp"

namespace rondo::comm {
namespace {

using asio::ip::tcp;

constexpr double handshake_timeout_seconds = 10;

/// One socket serves IPv4 and IPv6, unless the kernel lacks the latter.
PendingConnection::ErrorCode try_to_listen(tcp::acceptor& acceptor, std::uint16_t port) {
  PendingConnection::ErrorCode error;
  const tcp protocol = acceptor.open(tcp::v6(), error) ? tcp::v4() : tcp::v6();
  if (protocol == tcp::v4()) acceptor.open(protocol);
  if (protocol == tcp::v6()) acceptor.set_option(asio::ip::v6_only(false));
  ::fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  avoid_pacing(acceptor.native_handle());
  // Connections of an earlier listener may still hold the port.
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
  // Each port is tried twice, since two processes that listen on it in the same instant may both be refused.
  const int count = ports.last - ports.first + 1;
  for (int i = 0; i < 2 * count && !acceptor_.is_open(); ++i) error = try_to_listen(acceptor_, ports.first + i % count);
  if (error) {
    const std::string where = ports.first == 0 ? "any port in net.ipv4.ip_local_port_range"
                                               : fmt::format("any of --ports {}-{}", ports.first, ports.last);
    throw Error(fmt::format("cannot listen on {} of {}: {}", where, topology::host_name(), error.message()));
  }
  accept();
}

void Listener::accept() {
  const auto connection = std::make_shared<PendingConnection>(loop_);
  acceptor_.async_accept(connection->socket, [this, connection](PendingConnection::ErrorCode error) {
    if (error == asio::error::no_descriptors || error == boost::system::errc::too_many_files_open_in_system) {
      throw Error(fmt::format("cannot accept a connection on {}: {}; raise the limit (ulimit -n)",
                              topology::host_name(), error.message()));
    }
    // Any other error concerns only the connection that was to be accepted: see accept(2).
    if (!error) exchange_challenges(connection);
    accept();
  });
}

void Listener::exchange_challenges(const std::shared_ptr<PendingConnection>& connection) {
  std::erase_if(unauthenticated_, [](const std::weak_ptr<PendingConnection>& other) { return other.expired(); });
  if (unauthenticated_.size() + 1 == descriptors) {
    // If the oldest connection belongs to this job after all, its initiator will try again.
    unauthenticated_.front().lock()->socket.close();
    unauthenticated_.pop_front();
  }
  unauthenticated_.push_back(connection);

  connection->close_after(handshake_timeout_seconds);
  connection->send(connection->handshake.of_listener = Challenge::fresh());
  connection->receive(
      connection->handshake.of_initiator, [this, &connection = *connection](PendingConnection::ErrorCode error) {
        const Challenge& challenge = connection.handshake.of_initiator;
        if (!error && challenge.magic == Challenge::rondo_magic && challenge.protocol == Challenge::current_protocol)
          read_request(connection);
      });
}

void Listener::read_request(PendingConnection& connection) {
  connection.receive(connection.received, [this, &connection](PendingConnection::ErrorCode error) {
    if (error || !connection.handshake.verify(secret_, Role::initiator, connection.received)) return;
    const Answer answer = answer_(connection.received.payload);
    connection.send_last(connection.handshake.sign(secret_, Role::listener, answer.reply));
    if (answer.take) answer.take(connection.release());
  });
}

}  // namespace rondo::comm
