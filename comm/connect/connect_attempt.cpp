#include "comm/connect/connect_attempt.hpp"

#include <fmt/format.h>

#include "comm/connect/pending_connection.hpp"

namespace rondo::comm {
namespace {

class OutgoingConnection final : public PendingConnection {
 public:
  OutgoingConnection(asio::io_context& loop, const ConnectAttempt& attempt,
                     std::function<void(ConnectAttempt::Outcome)> done)
      : PendingConnection(loop), attempt_(attempt), done_(std::move(done)) {}

  void connect() {
    close_after(attempt_.connect_seconds);
    const asio::ip::tcp::endpoint listener(asio::ip::make_address(attempt_.address.text()), attempt_.port);
    // If the socket cannot be opened, the connect tries again and reports why.
    if (ErrorCode error; !socket.open(listener.protocol(), error)) avoid_pacing(socket.native_handle());
    socket.async_connect(listener, [this, keep = shared_from_this()](ErrorCode error) {
      if (error == boost::system::errc::address_not_available)
        return fail("no local port is free in net.ipv4.ip_local_port_range");
      if (error && error != asio::error::operation_aborted) return fail(error.message());
      socket.is_open() ? exchange_challenges() : fail("no answer");
    });
  }

 private:
  void exchange_challenges() {
    reset_on_close(socket.native_handle());
    close_after(attempt_.challenge_seconds);
    fail_if_host_silent_for(attempt_.host_timeout_seconds);
    send(handshake.of_initiator = Challenge::fresh());
    receive(handshake.of_listener, [this](ErrorCode error) {
      const Challenge& challenge = handshake.of_listener;
      if (error) return fail(error == asio::error::timed_out ? "connected, but heard nothing" : "it hung up");
      if (challenge.magic != Challenge::rondo_magic) return fail("something other than Rondo answered");
      if (challenge.protocol == Challenge::current_protocol) return send_request();
      fail(fmt::format("it speaks version {} of Rondo's protocol, not {}", challenge.protocol,
                       Challenge::current_protocol));
    });
  }

  void send_request() {
    cancel_deadline();
    send(handshake.sign(attempt_.secret, Role::initiator, attempt_.request));
    receive(received, [this](ErrorCode error) {
      if (error == asio::error::timed_out) return fail("it fell silent");
      if (error) return fail("it hung up, as a listener of another job would");
      if (!handshake.verify(attempt_.secret, Role::listener, received)) return fail("it is not part of this job");
      done_({release(), received.payload});
    });
  }

  void fail(std::string_view reason) {
    done_({.connection = {}, .failure = fmt::format("{} port {}: {}", attempt_.address.text(), attempt_.port, reason)});
  }

  ConnectAttempt attempt_;
  std::function<void(ConnectAttempt::Outcome)> done_;
};

}  // namespace

void ConnectAttempt::start(asio::io_context& loop, const std::function<void(Outcome)>& done) const {
  std::make_shared<OutgoingConnection>(loop, *this, done)->connect();
}

}  // namespace rondo::comm
