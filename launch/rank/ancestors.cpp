#include "launch/rank/ancestors.hpp"

#include <algorithm>

#include "launch/hosts/slurm_task.hpp"
#include "launch/os/processes.hpp"

namespace rondo::launch {

VariableOrigin origin_of(std::span<const char* const> variables,
                         const std::function<bool(std::string_view)>& sets_afresh) {
  int pid = getpid();
  for (int age = 0;; ++age) {
    // Many sites hide root's processes.
    if (pid == slurm_task_pid()) return {age, "slurmstepd"};
    pid = parent_of(pid);
    const std::string line = file_of_process(pid, "comm");
    const std::string name = line.substr(0, line.find('\n'));
    if (sets_afresh(name) || !was_started_with_own(pid, variables)) return {age, name};
  }
}

}  // namespace rondo::launch
