#pragma once

#include <functional>
#include <string>

#include "comm/connect/event_loop.hpp"
#include "comm/connect/handshake.hpp"
#include "comm/connect/host_addresses.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::comm {

/// One attempt to reach a `Listener`.
struct ConnectAttempt {
  Address address;
  std::uint16_t port = 0;
  Secret secret;
  HandshakePayload request;
  /// How long the other kernel may take to accept the connection, and the listener to send its challenge. After that
  /// there is no limit, since the listener may act on the request at any moment.
  double connect_seconds = 0;
  double challenge_seconds = 0;
  /// How long the other host's kernel may stay silent once it has accepted.
  double host_timeout_seconds = 0;

  struct Outcome {
    /// It is empty if the attempt failed.
    Descriptor connection;
    HandshakePayload reply = {};
    /// The reason reads like "10.1.0.2 port 4000: Connection refused".
    std::string failure = {};
  };

  /// Calls `done` once, later, on the event loop.
  void start(asio::io_context& loop, const std::function<void(Outcome)>& done) const;
};

}  // namespace rondo::comm
