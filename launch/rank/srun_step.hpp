#pragma once

#include <optional>
#include <string>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// This process as one of several tasks of a plain srun.
struct SrunStep {
  struct Agent {
    Descriptor link;
    Descriptor memory;
  };

  /// Throws an `InputError` if the tasks have no way to find each other.
  static std::optional<SrunStep> find();

  /// Task 0 starts the job's launcher, and the first task of each node that node's agent.
  Agent find_agent() const;

  int task = 0;
  int nodes = 1;
  int node = 0;
  int local_task = 0;
  int local_tasks = 1;
  int cpus_per_task = 1;
  /// Of the socket on which a node's first task meets the others.
  std::string meeting_place;
};

}  // namespace rondo::launch
