#include "launch/hosts/slurm_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "launch/os/environment.hpp"
#include "launch/os/files.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {
namespace {

/// The text is empty if the process has ended, is hidden, or is outside this container.
std::string file_of_process(int pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

/// The process that Slurm started: a task or a batch script. Slurm sets its number afresh in both.
int slurm_task_pid() { return leading_number(variable_or("SLURM_TASK_PID")); }

/// Whether that process was started with the value that this one has.
bool slurm_task_shares(const char* name) {
  const std::string setting = fmt::format("{0}{1}={2}{0}", '\0', name, variable_or(name));
  return ('\0' + file_of_process(slurm_task_pid(), "environ")).find(setting) != std::string::npos;
}

/// As in "slurmstepd: [17.batch]".
std::string title_of_slurm_tasks_parent() {
  const std::string status = file_of_process(slurm_task_pid(), "status");
  constexpr std::string_view label = "\nPPid:\t";
  const std::size_t at = status.find(label);
  return at == std::string::npos ? "" : file_of_process(leading_number(status.substr(at + label.size())), "cmdline");
}

bool is_in_batch_script() {
  const std::string title = title_of_slurm_tasks_parent();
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
