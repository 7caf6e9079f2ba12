#pragma once

#include <optional>

#include "launch/hosts/host_set.hpp"

namespace rondo::launch {

/// The hosts that a scheduler has given to this job. Each has its slots stated.
struct Allocation {
  Scheduler scheduler = Scheduler::none;
  HostSet hosts = {};
};

/// Reads the environment. Where a scheduler counts cores, `cores_per_rank` of them make one slot.
/// Throws an `InputError` in one of several tasks of a Slurm step, since each of them would start the whole job.
Allocation find_allocation(int cores_per_rank);

/// The cores for each rank that the user asked of the scheduler.
std::optional<int> allocated_cores_per_rank();

/// The cores that the scheduler has given to a job's script on a shared host, if they are fewer than it may run on.
std::optional<int> cores_of_job_script(int usable_cores);

}  // namespace rondo::launch
