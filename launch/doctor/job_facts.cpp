#include "launch/doctor/job_facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "launch/hosts/slurm_task.hpp"
#include "launch/os/environment.hpp"
#include "launch/remote/login_method.hpp"

namespace rondo::launch::doctor {
namespace {

/// In the order of `Scheduler`.
constexpr std::array scheduler_names = {"none", "Slurm", "LSF", "PBS", "Grid Engine", "Flux"};

// clang-format off
constexpr std::array shown_variables = {
    "SLURM_JOB_NODELIST", "SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE", "SLURM_CPUS_PER_TASK", "SLURM_HET_SIZE",
    "SLURM_STEP_NODELIST", "SLURM_STEP_NUM_TASKS", "SLURM_GPUS_PER_TASK", "SLINGSHOT_VNIS",
    "LSB_MCPU_HOSTS", "LSB_AFFINITY_HOSTFILE", "PBS_NODEFILE", "NCPUS", "PE_HOSTFILE", "NSLOTS", "FLUX_URI",
    "OMP_NUM_THREADS"};
// clang-format on

#ifdef __clang__
constexpr std::string_view compiler = "clang " __clang_version__;
#else
constexpr std::string_view compiler = "g++ " __VERSION__;
#endif

}  // namespace

JobFacts::JobFacts(const Cluster& cluster, const Options& options)
    : scheduler(scheduler_names.at(static_cast<std::size_t>(cluster.scheduler))),
      login(LoginMethod(options.rsh, cluster.scheduler, options.ship).name()),
      build(fmt::format("{}, for glibc {}.{}", compiler, __GLIBC__, __GLIBC_MINOR__)) {
  for (const char* name : shown_variables) {
    if (const char* value = std::getenv(name)) variables.push_back(fmt::format("{}={}", name, value));
  }
  if (std::getenv("FI_PROVIDER") != nullptr &&
      std::ranges::none_of(options.exports, [](const std::string& each) { return each.starts_with("FI_PROVIDER="); }))
    ignored.emplace_back("FI_PROVIDER, on hosts that are reached by ssh; -x FI_PROVIDER passes it on");
  for (const Option& option : option_table()) {
    // The value of RONDO_EXPORT is the user's own, and may hold anything.
    const char* value = std::getenv(option.variable().c_str());
    if (value != nullptr && option.key != "launch.export")
      variables.push_back(fmt::format("{}={}", option.variable(), value));
  }
  if (std::getenv("SLURM_STEP_NUM_TASKS") != nullptr && tasks_of_own_step() == 0)
    ignored.emplace_back("SLURM_STEP_*, which is about no step that this process is a task of");
  if (std::getenv("OMP_NUM_THREADS") != nullptr && !user_chose_thread_count())
    ignored.emplace_back("OMP_NUM_THREADS, which PBS has set");
}

}  // namespace rondo::launch::doctor
