#pragma once

#include <memory>
#include <string>
#include <vector>

#include "comm/verbs/gids.hpp"
#include "comm/verbs/library.hpp"
#include "topology/placement/devices.hpp"

namespace rondo::comm {

/// One port of an RDMA device, which it keeps open.
struct Port {
  std::shared_ptr<ibv_context> context;
  std::string device;
  std::uint8_t number = 1;
  ibv_device_attr limits{};
  ibv_port_attr attributes{};  // NOLINT(bugprone-invalid-enum-default-initialization): verbs wants zeros
  /// The likeliest to be routed comes first.
  std::vector<Gid> gids;

  bool is_usable() const { return attributes.state == IBV_PORT_ACTIVE && !gids.empty(); }
  bool is_ethernet() const { return attributes.link_layer == IBV_LINK_LAYER_ETHERNET; }
  /// Returns a name such as "mlx5_0:1".
  std::string name() const { return device + ":" + std::to_string(number); }
};

/// Returns the ports of every InfiniBand and RoCE device. Throws if there are devices and none can be opened.
std::vector<Port> find_ports(const VerbsLibrary& verbs);

/// Returns this rank's among the fastest usable ports. Throws, with the reason, if there is none.
Port choose_port(const VerbsLibrary& verbs, const topology::RankCpus& cpus, int local_rank);

}  // namespace rondo::comm
