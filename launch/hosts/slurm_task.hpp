#pragma once

#include <string>

// A job inherits the environment in which it was submitted, and no scheduler removes what an earlier job left there.
// These functions tell Slurm's variables about this process from those about an earlier one.

namespace rondo::launch {

/// The process that Slurm started: a task or a batch script. Slurm sets its number afresh in both. It is 0 elsewhere.
int slurm_task_pid();

/// Slurm's name for this machine, if Slurm has started this process or an ancestor here. Otherwise it is empty.
std::string slurm_node_name();

/// The number of tasks of the `srun` that started this process or an ancestor. It is 0 in a batch script and under
/// `salloc`, also if those were started from a task. The SLURM_STEP_ variables mean nothing then.
int tasks_of_own_step();

/// Whether this process may use all that the job has on this machine. A batch script may, and so may the shell that
/// `salloc` opens on a node. A task has its own share, and any other process is outside the job.
bool has_all_of_jobs_share();

}  // namespace rondo::launch
