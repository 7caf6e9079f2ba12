#pragma once

#include <map>
#include <string>

#include "topology/base/descriptor.hpp"

/// How ranks that `rondo run` did not start get a launcher and agents after all: they run `rondo` themselves.
namespace rondo::launch {

struct StartedLauncher {
  /// For the agent of this node.
  Descriptor link;
  /// For the agents of any others.
  std::string ticket;
  /// Not 0 if it has refused the job, and said why.
  int status = 0;
};

/// Starts the launcher of a job on this many nodes.
StartedLauncher start_launcher(int nodes, bool is_lone_program);

/// Starts the agent that adopts the ranks at the ends of `links`. `input` is the lead's link on node 0, and elsewhere
/// delivers the ticket.
void start_agent(int node, const Descriptor& input, int memory, const std::map<int, int>& links);

/// Ends this process with the status of a failure that the launcher reports.
[[noreturn]] void exit_quietly(int status);

}  // namespace rondo::launch
