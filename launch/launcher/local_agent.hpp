#pragma once

#include <sys/wait.h>

#include "launch/os/child_process.hpp"
#include "launch/os/environment.hpp"

namespace rondo::launch {

/// `rondo agent` as a child of this process. Only the launcher passes Ctrl-C to it, so it outlives the launcher and
/// can clean up.
class LocalAgent {
 public:
  /// `link` is the agent's end of a pair of sockets.
  explicit LocalAgent(Descriptor link) {
    const std::vector<std::string> command = {own_executable(), "agent"};
    pid_ = checked(spawn_in_own_group(command, link.get()), "start the agent " + command[0]);
  }
  LocalAgent(const LocalAgent&) = delete;
  LocalAgent& operator=(const LocalAgent&) = delete;
  /// Waits for the agent, which ends once its link has closed.
  ~LocalAgent() { TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0)); }

 private:
  pid_t pid_ = 0;
};

}  // namespace rondo::launch
