#include "launch/rank/foreign_launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <rondo/error.hpp>

#include "launch/hosts/slurm_task.hpp"
#include "launch/os/environment.hpp"
#include "launch/os/files.hpp"
#include "launch/os/shell_words.hpp"
#include "launch/rank/ancestors.hpp"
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
  /// How the name of the process that starts the tasks ends, where that is fixed.
  std::string_view daemon = {};
  /// This differs between two launches that give a task the same rank and size.
  const char* job = "";
  const char* cores = nullptr;
  std::string_view command_with_pmi = {};

  bool is_daemon(std::string_view process) const { return !daemon.empty() && process.ends_with(daemon); }
  VariableOrigin origin() const {
    return origin_of(std::array{mark, rank, size, job}, [this](std::string_view name) { return is_daemon(name); });
  }
};

/// Of those whose variables appear in the same process, the first counts. A launcher may set some variables of another:
/// jsrun those of Open MPI, and Slurm on a Cray those of PALS and ALPS.
constexpr std::array known_launchers = {
    LauncherVariables{"jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "", "PMIX_NAMESPACE"},
    LauncherVariables{"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "",
                      "PMIX_NAMESPACE"},
    LauncherVariables{"mpiexec", "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "pmi_proxy"},
    LauncherVariables{"mpiexec -pmi-port", "MPI_LOCALRANKID", "PMI_ID", "PMI_SIZE", "pmi_proxy", "", nullptr,
                      "mpiexec"},
    LauncherVariables{"mpirun_rsh", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "mpispawn"},
    LauncherVariables{"flux run", "FLUX_TASK_RANK", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "flux-shell", "FLUX_JOB_ID",
                      nullptr, "flux run -o pmi=simple"},
    LauncherVariables{"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "slurmstepd", "",
                      "SLURM_CPUS_PER_TASK", "srun --mpi=pmi2"},
    LauncherVariables{"mpiexec", "PALS_RANKID", "PALS_RANKID", "PMI_SIZE", "palsd", "PALS_APID", "PALS_DEPTH",
                      "mpiexec --pmi=pmix"},
    LauncherVariables{"aprun", "ALPS_APP_PE", "ALPS_APP_PE", "PMI_SIZE", "", "ALPS_APP_ID", "ALPS_APP_DEPTH"},
    LauncherVariables{"the launcher", "PMI_RANK", "PMI_RANK", "PMI_SIZE"},
    LauncherVariables{"the launcher", "PMIX_RANK", "PMIX_RANK", "PMI_SIZE", "", "PMIX_NAMESPACE"},
};

constexpr LauncherVariables own_launcher = {"rondo run",  "RONDO_RANK", "RONDO_RANK",
                                            "RONDO_SIZE", "",           "RONDO_RANK_PID"};

/// The processes that start the jobs of PBS, Grid Engine and LSF, which have no variables for tasks.
constexpr std::array<std::string_view, 4> batch_daemons = {"pbs_mom", "sge_shepherd", "sbatchd", "res"};

int number_in(const char* variable) { return leading_number(variable_or(variable), -1); }

std::string count_of_tasks(const ForeignTask& task) { return task.size ? std::to_string(*task.size) : "N"; }

/// The daemon of a scheduler or of another launcher only passes on what was set where the job was submitted.
bool is_only_passed_on(const LauncherVariables& variables, const VariableOrigin& origin) {
  const auto is_setter = [&](const LauncherVariables& each) { return each.is_daemon(origin.setter); };
  return !is_setter(variables) &&
         (std::ranges::any_of(known_launchers, is_setter) || std::ranges::count(batch_daemons, origin.setter) > 0);
}

/// The launcher that is nearest among this process's ancestors. It is null if there is none, or if that is Rondo.
const LauncherVariables* nearest_launcher() {
  const LauncherVariables* nearest = nullptr;
  int age = 0;
  for (const LauncherVariables& each : known_launchers) {
    if (number_in(each.mark) < 0 || number_in(each.rank) < 0) continue;
    const VariableOrigin origin = each.origin();
    if (is_only_passed_on(each, origin) || (nearest != nullptr && origin.age >= age)) continue;
    nearest = &each;
    age = origin.age;
  }
  if (nearest == nullptr || std::getenv(own_launcher.mark) == nullptr) return nearest;

  const VariableOrigin own = own_launcher.origin();
  // A user may have the launcher pass RONDO_RANK to its tasks, to make them independent.
  const bool is_from_user = std::getenv(own_launcher.job) == nullptr;
  return own.age <= age && (is_from_user || !is_only_passed_on(own_launcher, own)) ? nullptr : nearest;
}

int cores_of_task(const LauncherVariables& launcher) {
  if (launcher.cores != nullptr) return std::max(1, number_in(launcher.cores));
  return user_chose_thread_count() ? std::max(1, number_in("OMP_NUM_THREADS")) : 1;
}

}  // namespace

std::optional<ForeignTask> find_foreign_task() {
  const LauncherVariables* const known = nearest_launcher();
  if (known == nullptr) return std::nullopt;

  const bool is_srun = known->launcher == "srun";
  const int size = is_srun ? tasks_of_own_step() : number_in(known->size);
  if (size == 0 || size == 1) return std::nullopt;
  return ForeignTask{.launcher = known->launcher,
                     .rank = number_in(known->rank),
                     .size = size > 0 ? std::optional(size) : std::nullopt,
                     .cores = cores_of_task(*known),
                     .host = is_srun && !slurm_node_name().empty() ? slurm_node_name() : topology::host_name(),
                     .command_with_pmi = known->command_with_pmi};
}

bool was_submitted_by_rank() { return is_only_passed_on(own_launcher, own_launcher.origin()); }

void refuse_copies_of_rondo() {
  const std::optional<ForeignTask> task = find_foreign_task();
  // `find_allocation` judges Slurm's steps.
  if (!task || task->launcher == "srun") return;
  // A first task may be the only one, as in `aprun -n 1 rondo run`.
  if (!task->size && task->rank == 0 && number_in("PALS_LOCAL_SIZE") <= 1) return;
  throw InputError(fmt::format(
      "{0} has started {1} copies of rondo, and each would start a whole job. Leave {0} out, as in `rondo run -n {2} "
      "PROGRAM`. If that is meant, or if only this task calls rondo, write `RONDO_RANK=0 rondo run ...`",
      task->launcher, task->size ? count_of_tasks(*task) : "several", count_of_tasks(*task)));
}

void refuse_tasks(const ForeignTask& task, std::string_view reason) {
  std::string arguments = "-n " + count_of_tasks(task);
  for (const std::string& word : own_command()) arguments += ' ' + quoted_if_needed(word);
  throw InputError(
      fmt::format("the tasks of {} cannot find each other {}; use {}`rondo run {}` {}", task.launcher, reason,
                  task.command_with_pmi.empty() ? "" : fmt::format("`{} {}`, or ", task.command_with_pmi, arguments),
                  arguments, task.launcher == "srun" ? "inside salloc or sbatch" : "in its place"));
}

}  // namespace rondo::launch
