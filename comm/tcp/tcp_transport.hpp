#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "comm/transport/frame_stream.hpp"
#include "comm/transport/transport.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::comm {

/// Moves frames over connections that it is given. It buffers nothing that it sends.
///
/// A peer that ends is not its concern, since only agents declare a rank dead.
class TcpTransport final : public Transport {
 public:
  /// `report_failure` is told of a connection that was reset, or whose packets went unanswered for the time-out.
  /// Nothing sent on it completes any more.
  TcpTransport(double host_timeout_seconds, std::function<void(std::string)> report_failure);

  /// The descriptor is readable whenever `poll` has something to do.
  int descriptor() const { return events_.get(); }
  /// `socket` is non-blocking.
  void add(ProcessId peer, std::string host, Descriptor socket);

  std::string_view name() const override { return "tcp"; }
  /// The first read of any message passes through a buffer of this length, so a handshake would save no copy.
  FrameSizes sizes() const override { return {.eager_bytes = max_payload}; }
  bool try_send(ProcessId to, const Header& header, ConstBytes payload) override;
  bool poll(FrameSink& sink);
  /// Reads the connection that was read last. If its frame is there, that takes one system call, and `poll` two.
  bool poll_likeliest(FrameSink& sink) {
    return last_read_ != nullptr && last_read_->socket && receive(*last_read_, sink);
  }

  void close();
  /// Tells whether the peers' kernels have everything. Closing a socket discards the rest.
  bool drained() const { return closed_ && unconfirmed_.empty() && !any_broken_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Connection {
    ProcessId peer;
    /// It is empty once the peer has ended or the connection has broken.
    Descriptor socket;
    std::string host;
    FrameReader reader = {};
    FrameWriter writer = {};
    bool full = false;
    /// A send takes the error from the socket, whose reads then just end.
    int send_error = 0;
    bool is_closed = false;
    /// It is set while the connection is in `unconfirmed_`.
    bool unconfirmed = false;
    bool broken = false;
    std::optional<Clock::time_point> unanswered_since = std::nullopt;
  };

  /// Tells whether anything happened.
  bool receive(Connection& connection, FrameSink& sink);
  void await_room(Connection& connection, bool full);
  void drop(Connection& connection, int error);
  void await_confirmation(Connection& connection);
  void check_unconfirmed();
  bool is_confirmed(Connection& connection);
  void check_every(std::chrono::nanoseconds interval);

  std::chrono::duration<double> host_timeout_;
  std::function<void(std::string)> report_failure_;
  Descriptor events_;
  Descriptor timer_;
  std::unordered_map<ProcessId, Connection> connections_;
  /// These connections have sent bytes which the peer's kernel is not known to have. The timer checks on them.
  std::vector<Connection*> unconfirmed_;
  Connection* last_read_ = nullptr;
  std::vector<std::byte> scratch_;
  bool closed_ = false;
  bool any_broken_ = false;
};

}  // namespace rondo::comm
