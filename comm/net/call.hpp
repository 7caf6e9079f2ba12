#pragma once

#include <functional>
#include <string>

#include "comm/net/event_loop.hpp"
#include "comm/net/handshake.hpp"
#include "comm/net/site.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::comm {

/// One attempt to reach a `Listener`.
struct Call {
  Address address;
  std::uint16_t port = 0;
  Secret secret;
  Note request;
  /// How long the other kernel may take to accept the connection, and then the listener to greet. Once it has, there is
  /// no limit: it may act on the request at any moment.
  double connect_seconds = 0;
  double greeting_seconds = 0;
  /// How long the other kernel may then answer nothing.
  double darkness_seconds = 0;

  struct Outcome {
    /// Empty if the call failed.
    Descriptor connection;
    Note reply = {};
    /// As in "10.1.0.2 port 4000: Connection refused".
    std::string failure = {};
  };

  /// Calls `done` once, later, on the event loop.
  void place(asio::io_context& loop, const std::function<void(Outcome)>& done) const;
};

}  // namespace rondo::comm
