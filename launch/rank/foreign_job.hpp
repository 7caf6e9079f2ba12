#pragma once

#include <optional>

#include "launch/rank/foreign_launcher.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// What a task of a foreign launcher needs in order to join its job.
struct MetTask {
  Descriptor agent_link;
  Descriptor memory;
  int part = 0;
};

/// Meets the other tasks, and returns nothing if there are none. Task 0 starts the job's launcher, and the first task
/// of each host starts that host's agent. Throws an `InputError` if the tasks have no way to find each other.
std::optional<MetTask> meet_other_tasks(const ForeignTask& task);

}  // namespace rondo::launch
