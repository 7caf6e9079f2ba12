#pragma once

#include <memory>
#include <span>
#include <string>

#include "comm/memory/node_memory.hpp"
#include "topology/placement/devices.hpp"

namespace rondo::comm {

/// The ranks that share a node's devices and budgets, and which of them this one is.
struct DeviceUsers {
  std::shared_ptr<NodeMemory> node;
  int local_rank = 0;
  int local_ranks = 1;
  /// Each may have to reach this many ranks over the network.
  int peers = 0;
  topology::RankCpus cpus;

  /// Returns the index of this rank's device, among equally fast ones.
  std::size_t choose_among(std::span<const std::string> devices) const {
    return topology::choose_device(devices, cpus, local_rank);
  }
};

}  // namespace rondo::comm
