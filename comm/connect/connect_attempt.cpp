#include "comm/connect/connect_attempt.hpp"

#include <fmt/format.h>

#include "comm/connect/pending_connection.hpp"

namespace rondo::comm {
namespace {

class OutgoingLine final : public PendingConnection {
 public:
  OutgoingLine(asio::io_context& loop, const ConnectAttempt& call, std::function<void(ConnectAttempt::Outcome)> done)
      : PendingConnection(loop), call_(call), done_(std::move(done)) {}

  void dial() {
    hang_up_after(call_.connect_seconds);
    socket.async_connect({asio::ip::make_address(call_.address.text()), call_.port},
                         [this, keep = shared_from_this()](ErrorCode error) {
                           if (error && error != asio::error::operation_aborted) return fail(error.message());
                           socket.is_open() ? greet() : fail("no answer");
                         });
  }

 private:
  void greet() {
    hang_up_after(call_.greeting_seconds);
    notice_darkness_after(call_.host_timeout_seconds);
    say(handshake.of_caller = Greeting::fresh());
    expect(handshake.of_listener, [this](ErrorCode error) {
      const Greeting& greeting = handshake.of_listener;
      if (error) return fail(error == asio::error::timed_out ? "connected, but heard nothing" : "it hung up");
      if (greeting.mark != Greeting::this_mark) return fail("something other than Rondo answered");
      if (greeting.protocol == Greeting::this_protocol) return ask();
      fail(fmt::format("it speaks version {} of Rondo's protocol, not {}", greeting.protocol, Greeting::this_protocol));
    });
  }

  void ask() {
    lift_deadline();
    say(handshake.sign(call_.secret, Role::caller, call_.request));
    expect(heard, [this](ErrorCode error) {
      if (error == asio::error::timed_out) return fail("it fell silent");
      if (error) return fail("it hung up, as a listener of another job would");
      if (!handshake.verify(call_.secret, Role::listener, heard)) return fail("it is not part of this job");
      done_({release(), heard.note});
    });
  }

  void fail(std::string_view reason) {
    done_({.connection = {}, .failure = fmt::format("{} port {}: {}", call_.address.text(), call_.port, reason)});
  }

  ConnectAttempt call_;
  std::function<void(ConnectAttempt::Outcome)> done_;
};

}  // namespace

void ConnectAttempt::start(asio::io_context& loop, const std::function<void(Outcome)>& done) const {
  std::make_shared<OutgoingLine>(loop, *this, done)->dial();
}

}  // namespace rondo::comm
