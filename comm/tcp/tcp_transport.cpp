#include "comm/tcp/tcp_transport.hpp"

#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <array>

#include "comm/tcp/socket_options.hpp"

namespace rondo::comm {
namespace {

using namespace std::chrono_literals;

void set_events(const Descriptor& events, int change, const Descriptor& source, std::uint32_t wanted, void* tag) {
  epoll_event event{wanted, {.ptr = tag}};
  checked(::epoll_ctl(events.get(), change, source.get(), &event), "watch a connection");
}

ssize_t send_parts(const Descriptor& socket, FrameSlice parts) {
  std::array<iovec, 2> vectors{};
  for (std::size_t i = 0; i < parts.size(); ++i)
    vectors[i] = {const_cast<std::byte*>(parts[i].data()), parts[i].size()};
  msghdr message{};
  message.msg_iov = vectors.data();
  message.msg_iovlen = vectors.size();
  return ::sendmsg(socket.get(), &message, MSG_NOSIGNAL);
}

/// Tells whether the latest packet or probe has had no answer. The kernel of a busy or stopped peer still answers.
bool is_unanswered(const Descriptor& socket) {
  tcp_info info{};
  socklen_t length = sizeof info;
  checked(::getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &length), "inspect a connection");
  const bool asked =
      info.tcpi_probes > 0 || (info.tcpi_unacked > 0 && info.tcpi_last_data_sent < info.tcpi_last_ack_recv);
  return asked && std::chrono::milliseconds(info.tcpi_last_ack_recv) >= 1s;
}

}  // namespace

TcpTransport::TcpTransport(double host_timeout_seconds, std::function<void(std::string)> report_failure)
    : host_timeout_(host_timeout_seconds),
      report_failure_(std::move(report_failure)),
      events_(checked(::epoll_create1(EPOLL_CLOEXEC), "watch connections")),
      timer_(checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "create a timer")),
      scratch_(sizeof(FramePrefix) + max_payload) {
  set_events(events_, EPOLL_CTL_ADD, timer_, EPOLLIN, nullptr);
}

void TcpTransport::add(ProcessId peer, std::string host, Descriptor socket) {
  Connection& connection =
      connections_.emplace(peer, Connection{peer, std::move(socket), std::move(host)}).first->second;
  reset_on_close(connection.socket.get());
  set_events(events_, EPOLL_CTL_ADD, connection.socket, EPOLLIN, &connection);
}

bool TcpTransport::try_send(ProcessId to, const Header& header, ConstBytes payload) {
  Connection& connection = connections_.at(to);
  // What is still sent once either end has finalised is credit, which neither needs any more.
  if (closed_ || !connection.socket) return !connection.broken;
  if (connection.full) return false;

  const bool has_left = connection.writer.write(header, payload, SIZE_MAX, [&](FrameSlice slice) {
    const ssize_t sent = send_parts(connection.socket, slice);
    // What the peer has sent is still to be read, and tells whether it ended in order.
    if (sent < 0 && errno != EAGAIN && errno != EPIPE) connection.send_error = errno;
    return std::max<ssize_t>(sent, 0);
  });
  await_confirmation(connection);
  if (!has_left) await_room(connection, true);
  return has_left;
}

bool TcpTransport::poll(FrameSink& sink) {
  std::array<epoll_event, 64> events;
  const int count = ::epoll_wait(events_.get(), events.data(), events.size(), 0);
  bool happened = false;
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    auto* connection = static_cast<Connection*>(event.data.ptr);
    if (connection == nullptr) {
      check_unconfirmed();
      happened = happened || drained();
      continue;
    }
    if (connection->socket && (event.events & EPOLLOUT) != 0) await_room(*connection, false);
    if (connection->socket && event.events != EPOLLOUT) receive(*connection, sink);
    happened = true;
  }
  return happened;
}

void TcpTransport::close() {
  closed_ = true;
  for (auto& [peer, connection] : connections_) {
    if (!connection.socket || std::exchange(connection.is_closed, true)) continue;
    // The mark lets the close be a reset. If it does not fit, the usual end of a TCP stream says the same.
    const bool is_marked = connection.writer.is_between_frames() &&
                           send_parts(connection.socket, {payload_of(end_of_stream), {}}) == sizeof end_of_stream;
    if (!is_marked) ::shutdown(connection.socket.get(), SHUT_WR);
    await_confirmation(connection);
  }
  check_every(2ms);
}

bool TcpTransport::receive(Connection& connection, FrameSink& sink) {
  const Bytes wanted = connection.reader.wanted();
  const Bytes room = wanted.empty() ? scratch_ : wanted;
  const ssize_t count = ::recv(connection.socket.get(), room.data(), room.size(), 0);
  if (count < 0 && errno == EAGAIN) return false;
  last_read_ = &connection;
  if (count > 0) {
    connection.reader.feed(room.first(count), connection.peer, sink);
    if (connection.reader.has_ended()) drop(connection, 0);
  } else {
    // A peer resets the connection once it has read this process's end, and wants nothing more from it.
    const int error = count == 0 ? connection.send_error : errno;
    drop(connection, closed_ && error == ECONNRESET ? 0 : error);
  }
  return true;
}

void TcpTransport::await_room(Connection& connection, bool full) {
  connection.full = full;
  set_events(events_, EPOLL_CTL_MOD, connection.socket, full ? EPOLLIN | EPOLLOUT : EPOLLIN, &connection);
}

void TcpTransport::drop(Connection& connection, int error) {
  // Closing alone would leave it watched while a forked child has a copy.
  set_events(events_, EPOLL_CTL_DEL, connection.socket, 0, nullptr);
  connection.socket = {};
  if (error == 0) return;
  connection.broken = any_broken_ = true;
  report_failure_(
      fmt::format("the connection to rank {} on {} {}", index_of(connection.peer), connection.host,
                  error == ETIMEDOUT ? "has gone dark" : "broke: " + std::generic_category().message(error)));
}

void TcpTransport::await_confirmation(Connection& connection) {
  if (std::exchange(connection.unconfirmed, true)) return;
  if (unconfirmed_.empty()) check_every(1s);
  unconfirmed_.push_back(&connection);
}

void TcpTransport::check_unconfirmed() {
  std::uint64_t expiries = 0;
  std::ignore = ::read(timer_.get(), &expiries, sizeof expiries);
  std::erase_if(unconfirmed_,
                [&](Connection* connection) { return !(connection->unconfirmed = !is_confirmed(*connection)); });
  if (unconfirmed_.empty()) check_every(0s);
}

bool TcpTransport::is_confirmed(Connection& connection) {
  int queued = 0;
  if (connection.socket) checked(::ioctl(connection.socket.get(), SIOCOUTQ, &queued), "inspect a connection");
  if (queued == 0 || !is_unanswered(connection.socket)) {
    connection.unanswered_since.reset();
    return queued == 0;
  }

  if (!connection.unanswered_since) connection.unanswered_since = Clock::now();
  if (Clock::now() - *connection.unanswered_since + 1s < host_timeout_) return false;
  drop(connection, ETIMEDOUT);
  return true;
}

void TcpTransport::check_every(std::chrono::nanoseconds interval) {
  const timespec period{interval / 1s, (interval % 1s).count()};
  const itimerspec setting{period, period};
  checked(::timerfd_settime(timer_.get(), 0, &setting, nullptr), "set a timer");
}

}  // namespace rondo::comm
