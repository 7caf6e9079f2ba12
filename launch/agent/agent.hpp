#pragma once

#include <map>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// Ranks that were running before their agent, which one of them started: the tasks of srun or mpirun, or a lone
/// program that spawns. They have already added themselves to the host's shared memory.
struct AdoptedRanks {
  Descriptor memory = {};
  /// The link to each rank, by the rank's number.
  std::map<int, Descriptor> links = {};
};

/// Serves this host for the launcher at the other end of `link`, until that closes the link and no rank is left.
void run_agent(Descriptor link, AdoptedRanks adopted = {});

}  // namespace rondo::launch
