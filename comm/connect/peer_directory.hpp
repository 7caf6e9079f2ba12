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

struct PeerPort {
  ProcessId process{};
  std::uint16_t port = 0;
};

/// Says where some of the processes of one host listen.
struct PeerDirectory {
  HostAddresses host;
  std::vector<PeerPort> peers;
};

}  // namespace rondo::comm
