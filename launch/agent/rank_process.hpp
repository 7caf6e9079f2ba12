#pragma once

#include <sys/types.h>

#include "launch/protocol/messages.hpp"
#include "topology/base/descriptor.hpp"
#include "topology/machine/hardware.hpp"

namespace rondo::launch {

/// The agent's descriptors for a rank, which leads a process group of its own. An adopted rank has only the link.
struct RankProcess {
  pid_t pid = 0;
  /// This pipe closes however the agent ends, and then the kernel kills the whole group.
  Descriptor kill_pipe = {};
  Descriptor link;
  /// Only rank 0 has a pipe for its input. The other ranks read /dev/null.
  Descriptor in = {};
  Descriptor out = {};
  Descriptor err = {};
};

inline constexpr int descriptors_per_rank = 4;

/// Starts a rank on its cores. If the program cannot be run, the child says so on its link, as a `Failure`. The calling
/// process must have only one thread.
RankProcess start_rank(const Program& program, const RankInfo& identity, const topology::Binding& binding,
                       const topology::Hardware& hardware, const comm::NodeMemory& memory);

}  // namespace rondo::launch
