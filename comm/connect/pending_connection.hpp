#pragma once

#include "comm/connect/event_loop.hpp"

// Asio needs the header above to come first.
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <fcntl.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <memory>

#include "comm/connect/handshake.hpp"
#include "comm/tcp/socket_options.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::comm {

/// A connection whose handshake is under way. It lives as long as a `receive` or a connect is pending on it.
class PendingConnection : public std::enable_shared_from_this<PendingConnection> {
 public:
  using ErrorCode = boost::system::error_code;

  explicit PendingConnection(asio::io_context& loop) : socket(loop), deadline_(loop) {}

  /// These few bytes always fit the socket's buffer. If the other end has gone, the next `receive` says so.
  template <class Message>
  void send(const Message& message) {
    ErrorCode ignored;
    asio::write(socket, asio::buffer(&message, sizeof message), ignored);
  }

  /// Sends the last message of a handshake. It must still arrive after a close, so only its receiver resets.
  template <class Message>
  void send_last(const Message& message) {
    reset_on_close(socket.native_handle(), false);
    send(message);
  }

  /// Reads exactly one message, into a member of this connection.
  template <class Message>
  void receive(Message& message, std::function<void(ErrorCode)> then) {
    asio::async_read(socket, asio::buffer(&message, sizeof message),
                     [self = shared_from_this(), then = std::move(then)](ErrorCode error, std::size_t /*bytes*/) {
                       then(self->socket.is_open() ? error : asio::error::timed_out);
                     });
  }

  /// Replaces any earlier deadline.
  void close_after(double seconds) {
    deadline_.start(seconds, [weak = weak_from_this(), number = ++deadlines_] {
      if (const auto self = weak.lock(); self && self->deadlines_ == number) self->socket.close();
    });
  }
  void cancel_deadline() { ++deadlines_; }

  /// From now on, a `receive` fails if the other host's kernel stays silent this long. The kernel of a stalled process
  /// still answers.
  void fail_if_host_silent_for(double seconds) {
    // An hour is well within what the kernel takes for these options.
    const int quiet_seconds = static_cast<int>(std::clamp(seconds / 5, 1.0, 3600.0));
    socket.set_option(asio::socket_base::keep_alive(true));
    set_tcp_option(TCP_KEEPIDLE, quiet_seconds);
    set_tcp_option(TCP_KEEPINTVL, quiet_seconds);
    set_tcp_option(TCP_USER_TIMEOUT, 5000 * quiet_seconds);
  }

  /// Takes the connection off the event loop. It stays non-blocking.
  Descriptor release() {
    reset_on_close(socket.native_handle(), false);
    socket.set_option(asio::ip::tcp::no_delay(true));
    // The time-out would also end a connection whose receiver is merely busy.
    socket.set_option(asio::socket_base::keep_alive(false));
    set_tcp_option(TCP_USER_TIMEOUT, 0);
    Descriptor connection(socket.release());
    // Asio leaves sockets open across exec.
    ::fcntl(connection.get(), F_SETFD, FD_CLOEXEC);
    return connection;
  }

  asio::ip::tcp::socket socket;
  Handshake handshake;
  SignedPayload received;

 private:
  void set_tcp_option(int name, int value) {
    checked(::setsockopt(socket.native_handle(), IPPROTO_TCP, name, &value, sizeof value), "set up a connection");
  }

  Timer deadline_;
  int deadlines_ = 0;
};

}  // namespace rondo::comm
