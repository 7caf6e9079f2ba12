#pragma once

#include <map>
#include <string>
#include <vector>

#include "topology/base/descriptor.hpp"

/// How ranks that `rondo run` did not start get a launcher and agents after all: they run `rondo` themselves.
namespace rondo::launch {

struct StartedLauncher {
  /// The link to the launcher, for the agent of this host.
  Descriptor link;
  /// The text of the `LauncherContact`, for the agents of other hosts.
  std::string contact;
  /// The status is not 0 if the launcher has refused the job. It has then printed why.
  int status = 0;
};

/// Starts the launcher of a job on these hosts, in the order of their agents. A lone program names none.
StartedLauncher start_launcher(const std::vector<std::string>& hosts);

/// Starts the agent that adopts the ranks at the ends of `links`. `input` is the link to the launcher for agent 0, and
/// delivers the `LauncherContact` to any other.
void start_agent(int agent_id, const Descriptor& input, int memory, const std::map<int, int>& links);

/// Ends this process with the status of a failure that the launcher reports.
[[noreturn]] void exit_quietly(int status);

}  // namespace rondo::launch
