#pragma once

#include <sys/types.h>

#include "launch/protocol/messages.hpp"
#include "topology/base/descriptor.hpp"
#include "topology/machine/hardware.hpp"

namespace rondo::launch {

/// The agent's hold on a rank's process, which leads a process group of its own. Of one that was adopted it has only
/// the link.
struct RankProcess {
  pid_t pid = 0;
  /// When this closes, as it does however the agent ends, the kernel kills the whole group.
  Descriptor lifeline = {};
  Descriptor link;
  /// Only rank 0 has one. The others read /dev/null.
  Descriptor in = {};
  Descriptor out = {};
  Descriptor err = {};
};

inline constexpr int descriptors_per_child = 4;

/// Starts a rank in its binding. If the program cannot be run, the child says so on its link, as a `Failure`.
/// The calling process must have only one thread.
RankProcess start_rank(const Program& program, const Welcome& identity, const topology::Binding& binding,
                       const topology::Hardware& hardware, const comm::NodeMemory& node);

}  // namespace rondo::launch
