#pragma once

#include <optional>
#include <span>
#include <string>

#include "launch/options/options.hpp"
#include "launch/protocol/messages.hpp"

namespace rondo::launch {

/// One node's part of a world_info.
struct NodeShare {
  std::string host;
  int ranks = 0;
  SocketLimits limits;
};

/// The pace of the ring, or nothing if connections are to be made on demand. If the ring is asked for and a limit
/// forbids it, an `InputError` names the setting and the number.
std::optional<comm::RingPacing> plan_ring(std::span<const NodeShare> nodes, const Options& options);

/// Whether ranks on so many hosts, with so many on the first, talk over the network.
bool needs_network(std::size_t hosts, int ranks_on_first, const Options& options);

/// Throws an `InputError` unless the options allow a transport for that.
void check_network_transports(const Options& options);

/// Throws an `InputError` unless the range has a port for each of the host's listeners.
void check_ports(const std::string& host, int ranks, bool has_launcher, comm::PortRange ports);

}  // namespace rondo::launch
