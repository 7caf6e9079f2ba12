#pragma once

#include <functional>
#include <memory>
#include <string>

#include "comm/connect/pending_connection.hpp"
#include "comm/rdma/device_users.hpp"
#include "comm/rdma/rdma_transport.hpp"

namespace rondo::comm {

enum class FallbackReason { shortage, no_path };

/// It is told why a pair stays on TCP, at the end that knows. If it throws, the pair gets no connection.
using OnFallback = std::function<void(FallbackReason, const std::string&)>;

/// Two ranks that have met and proved the job's secret to each other.
struct PeerConnection {
  ProcessId peer;
  std::string host;
  /// It is empty once the pair has moved to the RDMA device.
  Descriptor socket;
  /// Then the thread that communicates calls this before it uses the transport for that peer.
  std::function<void()> add_to_transport = [] {};
};

/// Owns a rank's RDMA device, and moves pairs of ranks to it from the socket on which they have met, if both ends have
/// room and a trial gets through. Otherwise both keep the socket. It runs on the service thread.
class Negotiator {
 public:
  struct Setup {
    asio::io_context& loop;
    ProcessId self;
    Settings settings;
    DeviceUsers users;
    Secret secret;
    OnFallback on_fallback;
    /// It is told of a device or a connection that has failed. Any thread may call it.
    std::function<void(std::string)> report_failure;
    /// It is given each connection once both ends have agreed.
    std::function<void(PeerConnection)> publish;
  };

  virtual ~Negotiator() = default;

  virtual const std::string& device_name() const = 0;
  virtual std::shared_ptr<RdmaTransport> transport() const = 0;
  virtual void negotiate(Role role, PeerConnection connection) = 0;
};

// Each throws an `Error` that says why the rank cannot use that transport.
std::unique_ptr<Negotiator> open_verbs(const Negotiator::Setup& setup);
std::unique_ptr<Negotiator> open_fabric(const Negotiator::Setup& setup);

/// One pair's negotiation, which lives as long as it waits for the other end or for a timer.
class Negotiation : public PendingConnection {
 protected:
  Negotiation(const Negotiator::Setup& setup, PeerConnection connection)
      : PendingConnection(setup.loop), setup_(setup), connection_(std::move(connection)) {
    socket.assign(asio::ip::tcp::v6(), connection_.socket.release());
    fail_if_host_silent_for(setup.settings.host_timeout_seconds);
  }

  /// Calls `then(true)` once the message has come. If the other end has gone, it is for that rank's agent to say why.
  template <class Message>
  void await(Message& message, std::function<void(bool)> then) {
    receive(message, [this, then = std::move(then)](ErrorCode error) {
      if (error == asio::error::timed_out)
        throw Error("the link to " + connection_.host + " went dark during a handshake");
      then(!error);
    });
  }

  /// Calls `then` after a pause that grows with the time waited so far, and gives it the new total.
  void pause(double waited, std::function<void(double)> then) {
    const double seconds = std::clamp(waited / 4, 20e-6, 0.02);
    pause_.start(seconds,
                 [keep = shared_from_this(), then = std::move(then), total = waited + seconds] { then(total); });
  }

  void publish(bool keeps_socket) {
    if (keeps_socket) connection_.socket = release();
    setup_.publish(std::move(connection_));
  }

  void report_no_path(const std::string& device) const {
    setup_.on_fallback(FallbackReason::no_path,
                       "no packet gets from " + device + " to " + connection_.host + " and back");
  }

  const Negotiator::Setup& setup_;
  PeerConnection connection_;

 private:
  Timer pause_{setup_.loop};
};

}  // namespace rondo::comm
