#pragma once

#include <optional>
#include <span>
#include <string>

#include "launch/options/options.hpp"
#include "launch/protocol/messages.hpp"

namespace rondo::launch {

/// One host's part of a world.
struct HostShare {
  std::string host;
  int ranks = 0;
  SocketLimits limits;
};

/// The pace at which all pairs of ranks connect at the start, in the steps of a ring, or nothing if they connect on
/// demand. If the ring is asked for and a limit forbids it, an `InputError` names the setting and the number.
std::optional<comm::RingPacing> plan_ring(std::span<const HostShare> shares, const Options& options);

/// Whether ranks on so many hosts, with so many on the first, talk over the network.
bool needs_network(std::size_t hosts, int ranks_on_first, const Options& options);

/// Throws an `InputError` unless the options allow a network transport, and a port for each of the host's listeners.
void check_listeners(const std::string& host, int ranks, bool has_launcher, const Options& options);

}  // namespace rondo::launch
