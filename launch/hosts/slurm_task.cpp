#include "launch/hosts/slurm_task.hpp"

#include <algorithm>
#include <array>

#include "launch/os/environment.hpp"
#include "launch/os/processes.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {
namespace {

/// Whether the process that Slurm started has the value that this one has.
bool slurm_task_shares(const char* name) { return was_started_with_own(slurm_task_pid(), std::array{name}); }

bool is_in_batch_script() {
  // As in "slurmstepd: [17.batch]".
  const std::string title = file_of_process(parent_of(slurm_task_pid()), "cmdline");
  if (title.starts_with("slurmstepd: [")) return title.find(".batch") != std::string::npos;

  // Many sites hide root's processes. A batch script passes for task 0, alone on its node, and Slurm gives it the new
  // job's counts, which are then compared with the step's.
  const std::string counts = variable_or("SLURM_STEP_TASKS_PER_NODE");
  return variable_or("ENVIRONMENT") == "BATCH" && variable_or("SLURM_GTIDS") == "0" &&
         (leading_number(counts) != 1 || counts != variable_or("SLURM_TASKS_PER_NODE"));
}

/// `salloc` changes the job's number, and leaves the task's variables.
bool is_under_salloc_of_task() { return slurm_task_shares("SLURM_TASK_PID") && !slurm_task_shares("SLURM_JOB_ID"); }

bool is_in_job_of_other_scheduler() {
  constexpr std::array marks = {"LSB_JOBID", "PBS_JOBID", "SGE_JOB_SPOOL_DIR", "FLUX_JOB_ID"};
  return std::ranges::any_of(marks, [](const char* mark) { return !variable_or(mark).empty(); }) &&
         slurm_node_name().empty();
}

}  // namespace

int slurm_task_pid() { return leading_number(variable_or("SLURM_TASK_PID")); }

std::string slurm_node_name() {
  const std::string name = variable_or("SLURMD_NODENAME");
  const bool is_here = (topology::host_name() + '.').starts_with(name + '.') || slurm_task_shares("SLURM_TASK_PID");
  return is_here ? name : "";
}

int tasks_of_own_step() {
  constexpr std::string_view shell_of_salloc = "4294967290";
  const int tasks = leading_number(variable_or("SLURM_STEP_NUM_TASKS"));
  if (tasks <= 0 || variable_or("SLURM_STEP_ID") == shell_of_salloc) return 0;
  return is_in_batch_script() || is_under_salloc_of_task() || is_in_job_of_other_scheduler() ? 0 : tasks;
}

bool has_all_of_jobs_share() {
  return !slurm_node_name().empty() && tasks_of_own_step() == 0 && !is_under_salloc_of_task();
}

}  // namespace rondo::launch
