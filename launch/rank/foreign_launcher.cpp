#include "launch/rank/foreign_launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <rondo/error.hpp>

#include "launch/hosts/slurm_task.hpp"
#include "launch/os/environment.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {
namespace {

/// The names of a launcher's variables.
struct LauncherVariables {
  std::string_view launcher;
  /// The launcher is recognised by these two.
  const char* mark;
  const char* rank;
  const char* size;
  const char* cores = "OMP_NUM_THREADS";
  std::string_view command_with_pmi = {};
};

/// The first that matches counts. One launcher often starts its daemons through a later one, and sets some variables of
/// another: jsrun those of Open MPI, and Slurm on a Cray those of PALS and ALPS.
constexpr std::array known_launchers = {
    LauncherVariables{"jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
    LauncherVariables{"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    LauncherVariables{"mpiexec", "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE"},
    LauncherVariables{"mpiexec -pmi-port", "MPI_LOCALRANKID", "PMI_ID", "PMI_SIZE", "OMP_NUM_THREADS", "mpiexec"},
    LauncherVariables{"mpirun_rsh", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    LauncherVariables{"flux run", "FLUX_TASK_RANK", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "OMP_NUM_THREADS",
                      "flux run -o pmi=simple"},
    LauncherVariables{"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_CPUS_PER_TASK",
                      "srun --mpi=pmi2"},
    LauncherVariables{"mpiexec", "PALS_RANKID", "PALS_RANKID", "PMI_SIZE", "PALS_DEPTH", "mpiexec --pmi=pmix"},
    LauncherVariables{"aprun", "ALPS_APP_PE", "ALPS_APP_PE", "PMI_SIZE", "ALPS_APP_DEPTH"},
    LauncherVariables{"the launcher", "PMI_RANK", "PMI_RANK", "PMI_SIZE"},
    LauncherVariables{"the launcher", "PMIX_RANK", "PMIX_RANK", "PMI_SIZE"},
};

int number_in(const char* variable) { return leading_number(variable_or(variable), -1); }

std::string count_of_tasks(const ForeignTask& task) { return task.size ? std::to_string(*task.size) : "N"; }

}  // namespace

std::optional<ForeignTask> find_foreign_task() {
  // A program that a rank starts inherits variables that are not about itself.
  if (std::getenv("RONDO_RANK") != nullptr) return std::nullopt;
  const auto* const known = std::ranges::find_if(known_launchers, [](const LauncherVariables& each) {
    return number_in(each.mark) >= 0 && number_in(each.rank) >= 0;
  });
  if (known == known_launchers.end()) return std::nullopt;

  const bool is_srun = known->launcher == "srun";
  const int size = is_srun ? tasks_of_own_step() : number_in(known->size);
  if (size == 0 || size == 1) return std::nullopt;
  return ForeignTask{.launcher = known->launcher,
                     .rank = number_in(known->rank),
                     .size = size > 0 ? std::optional(size) : std::nullopt,
                     .cores = std::max(1, number_in(known->cores)),
                     .host = is_srun && !slurm_node_name().empty() ? slurm_node_name() : topology::host_name(),
                     .command_with_pmi = known->command_with_pmi};
}

void refuse_copies_of_rondo() {
  const std::optional<ForeignTask> task = find_foreign_task();
  // `find_allocation` judges Slurm's steps.
  if (!task || task->launcher == "srun") return;
  // A first task may be the only one, as in `aprun -n 1 rondo run`.
  if (!task->size && task->rank == 0 && number_in("PALS_LOCAL_SIZE") <= 1) return;
  throw InputError(fmt::format(
      "{0} has started {1} copies of rondo, and each would start a whole job. Leave {0} out, as in `rondo run -n {2} "
      "PROGRAM`",
      task->launcher, task->size ? count_of_tasks(*task) : "several", count_of_tasks(*task)));
}

void refuse_tasks(const ForeignTask& task, std::string_view reason) {
  const std::string arguments = fmt::format("-n {} {}", count_of_tasks(task), program_invocation_name);
  throw InputError(
      fmt::format("the tasks of {} cannot find each other {}; use {}`rondo run {}` {}", task.launcher, reason,
                  task.command_with_pmi.empty() ? "" : fmt::format("`{} {}`, or ", task.command_with_pmi, arguments),
                  arguments, task.launcher == "srun" ? "inside salloc or sbatch" : "in its place"));
}

}  // namespace rondo::launch
