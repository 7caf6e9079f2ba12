#pragma once

#include <optional>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// What a task of a plain srun needs in order to join its job.
struct SrunTask {
  Descriptor agent_link;
  Descriptor memory;
  int cores = 1;
};

/// If this process is one of several tasks of srun, meets the others: task 0 starts the job's launcher, and the first
/// task of each host starts that host's agent. Throws an `InputError` if the tasks have no way to find each other.
std::optional<SrunTask> join_srun_step();

}  // namespace rondo::launch
