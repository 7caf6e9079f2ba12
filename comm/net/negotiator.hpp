#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "comm/net/event_loop.hpp"
#include "comm/verbs/queue_pair.hpp"

namespace rondo::comm {

/// Moves a pair of ranks from the socket on which they have met to a queue pair, if both ends can have one and the
/// caller can read through it. Otherwise both keep the socket. It runs on the service thread.
///
/// The caller proposes a queue pair and a way to pair their GIDs, and the listener accepts or declines. The caller then
/// probes, and either proposes the next way or says which transport it is to be.
class Negotiator {
 public:
  enum class Obstacle { shortage, no_path };

  /// Gets the queue pair, or else the socket.
  using Done = std::function<void(std::optional<QueuePair>, Descriptor)>;
  /// Hears why a pair stays on TCP, at the end that knows. If it throws, the pair gets no connection.
  using Explain = std::function<void(Obstacle, const std::string&)>;

  Negotiator(asio::io_context& loop, std::shared_ptr<const Device> device, const Settings& settings, Explain explain);

  void lead(Descriptor socket, std::uint32_t site, std::string host, Done done);
  void follow(Descriptor socket, Done done);

 private:
  class Talk;

  /// What this rank has learnt of the way to one site.
  struct Way {
    std::uint8_t gid_pair = 0;
    bool proven = false;
  };

  asio::io_context& loop_;
  std::shared_ptr<const Device> device_;
  Settings settings_;
  Explain explain_;
  std::unordered_map<std::uint32_t, Way> ways_;
};

}  // namespace rondo::comm
