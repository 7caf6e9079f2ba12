#pragma once

#include <cstdint>
#include <vector>

#include "comm/base/process_id.hpp"
#include "comm/connect/host_addresses.hpp"

namespace rondo::comm {

/// The RDMA device of a process. Both names are empty if it has none.
struct OpenedDevice {
  /// As --transport names it.
  std::string transport;
  std::string name;
};

/// Where a process listens.
struct PeerAddress {
  ProcessId process{};
  /// Hosts are numbered in the order in which the directories list them.
  std::uint32_t host_index = 0;
  std::uint16_t port = 0;
};

/// Says where some of the job's processes listen. The launcher sends several, each of which adds to those before it.
struct PeerDirectory {
  std::vector<HostAddresses> hosts;
  std::vector<PeerAddress> peers;

  void add(const PeerDirectory& more) {
    hosts.insert(hosts.end(), more.hosts.begin(), more.hosts.end());
    peers.insert(peers.end(), more.peers.begin(), more.peers.end());
  }
};

}  // namespace rondo::comm
