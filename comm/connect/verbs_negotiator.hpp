#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "comm/connect/event_loop.hpp"
#include "comm/connect/handshake.hpp"
#include "comm/verbs/queue_pair.hpp"

namespace rondo::comm {

/// Moves a pair of ranks from the socket on which they have met to a queue pair, if both ends can have one and the
/// initiator can read through it. Otherwise both keep the socket. It runs on the service thread.
///
/// The initiator proposes a queue pair and a pair of GIDs, and the listener accepts or declines. The initiator then
/// probes with a read, and either proposes the next pair or says which transport it is to be.
class VerbsNegotiator {
 public:
  enum class FallbackReason { shortage, no_path };

  /// It is given the queue pair, or else the socket.
  using Done = std::function<void(std::optional<QueuePair>, Descriptor)>;
  /// It is told why a pair stays on TCP, at the end that knows. If it throws, the pair gets no connection.
  using OnFallback = std::function<void(FallbackReason, const std::string&)>;

  VerbsNegotiator(asio::io_context& loop, std::shared_ptr<const Device> device, const Settings& settings,
                  OnFallback on_fallback);

  void negotiate(Role role, Descriptor socket, std::string host, Done done);

 private:
  class Negotiation;

  /// The index of this rank's GID, and the GID of another port.
  using GidRoute = std::pair<std::uint8_t, std::array<unsigned char, 16>>;

  /// A network on which nothing has worked after many tries is not tried again, since each try takes seconds.
  bool is_exhausted() const { return working_routes_.empty() && failed_routes_.size() >= 16; }

  asio::io_context& loop_;
  std::shared_ptr<const Device> device_;
  Settings settings_;
  OnFallback on_fallback_;
  std::set<GidRoute> working_routes_;
  std::set<GidRoute> failed_routes_;
};

}  // namespace rondo::comm
