#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// Ranks that were running before their agent, which one of them started: the tasks of a plain srun, or a lone program
/// that spawns. They have enrolled themselves in the node's memory.
struct AdoptedRanks {
  AdoptedRanks() = default;
  /// Takes over inherited descriptors, given as "MEMORY RANK LINK RANK LINK ...".
  explicit AdoptedRanks(std::span<const std::string> words);

  Descriptor memory;
  /// By rank.
  std::map<int, Descriptor> links;
};

/// The CPUs on which the process at the other end of a link may run.
std::vector<int> cpus_of_peer(const Descriptor& link);

}  // namespace rondo::launch
