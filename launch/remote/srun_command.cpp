#include "launch/remote/srun_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace rondo::launch {
namespace {

/// srun takes these variables for options. They describe the job's tasks, or the step that this process or the job's
/// submitter ran in, and never the agents.
bool shapes_a_step(std::string_view name) {
  // clang-format off
  constexpr std::array prefixes = {
      "SLURM_CPUS_PER_", "SRUN_CPUS_PER_", "SLURM_TRES_", "SLURM_GPUS", "SLURM_GPU_BIND", "SLURM_GRES", "SLURM_MEM_",
      "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_CPU_BIND", "SLURM_HINT", "SLURM_THREADS_PER_CORE", "SLURM_EXACT",
      "SLURM_EXCLUSIVE", "SLURM_DIST", "SLURM_HOSTFILE", "SLURM_ARBITRARY_", "SLURM_PTY_", "SLURM_STDOUTMODE",
      "SLURM_STDERRMODE", "SRUN_OUTPUT", "SRUN_ERROR"};
  // clang-format on
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

/// srun would apply these to an ordinary job that has inherited them from a heterogeneous one.
bool describes_components(std::string_view name) {
  return name.starts_with("SLURM_") && (name.find("_HET_") != name.npos || name.find("_PACK_") != name.npos);
}

}  // namespace

std::vector<std::string> srun_command(std::span<const Host> hosts, std::span<const std::string> remote) {
  std::vector<std::string> words = {"env"};
  const auto names_component = [](const std::string& option) { return option.starts_with("--het-group="); };
  const bool is_heterogeneous = std::ranges::any_of(hosts.front().login_options, names_component);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = std::string_view(*entry).substr(0, std::string_view(*entry).find('='));
    if (shapes_a_step(name) || (!is_heterogeneous && describes_components(name))) {
      words.push_back(fmt::format("--unset={}", name));
    }
  }

  std::vector<std::string_view> names;
  for (const Host& host : hosts) names.emplace_back(host.name);
  // clang-format off
  words.insert(words.end(), {
      // From Slurm 23.11, this gives the step all of the job's resources. Older versions would refuse the option.
      "SLURM_EXTERNAL_LAUNCHER=1", "srun",
      // Each of these overrules a default of the site, or a variable of the allocation.
      fmt::format("--nodelist={}", fmt::join(names, ",")), fmt::format("--nodes={}", hosts.size()),
      fmt::format("--ntasks={}", hosts.size()), "--ntasks-per-node=1", "--distribution=block",
      "--export=ALL", "--input=all", "--label", "--job-name=rondo", "--mpi=none",
      // An agent shares out all that the job has on its host, and the step of a spawn must not wait for that.
      "--whole", "--overlap", "--cpu-bind=none",
      // If Slurm ended the other agents, the launcher could not tell which was lost first.
      "--kill-on-bad-exit=0", "--wait=0"});
  // clang-format on
  words.insert(words.end(), hosts.front().login_options.begin(), hosts.front().login_options.end());
  words.insert(words.end(), remote.begin(), remote.end());
  return words;
}

}  // namespace rondo::launch
