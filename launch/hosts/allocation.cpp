#include "launch/hosts/allocation.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "launch/hosts/schedulers.hpp"

namespace rondo::launch {
namespace {

struct KnownScheduler {
  Scheduler scheduler;
  Evidence (*evidence)();
  HostSet (*hosts)(int cores_per_rank);
  std::optional<int> (*cores_per_task)() = nullptr;
  /// Slurm and Flux have none, since they confine a script themselves.
  int (*cores_of_script)() = nullptr;
  bool (*is_exclusive)() = nullptr;
};

/// Of two with the same evidence, the earlier one counts. Slurm can also set the variables of PBS. Flux runs inside the
/// jobs of all the others, and removes only Slurm's variables.
constexpr std::array known_schedulers = {
    KnownScheduler{Scheduler::slurm, evidence_of_slurm, slurm_hosts, slurm_cores_per_task},
    KnownScheduler{Scheduler::flux, evidence_of_flux, flux_hosts},
    KnownScheduler{Scheduler::lsf, evidence_of_lsf, lsf_hosts, lsf_cores_per_task, lsf_cores_of_script,
                   is_exclusive_lsf_job},
    KnownScheduler{Scheduler::pbs, evidence_of_pbs, pbs_hosts, nullptr, pbs_cores_of_script, is_exclusive_pbs_job},
    KnownScheduler{Scheduler::grid_engine, evidence_of_grid_engine, grid_engine_hosts, nullptr,
                   grid_engine_cores_of_script}};

/// Returns null outside any job.
const KnownScheduler* current_scheduler() {
  const KnownScheduler* inherited = nullptr;
  for (const KnownScheduler& known : known_schedulers) {
    const Evidence evidence = known.evidence();
    if (evidence == Evidence::job_on_this_machine) return &known;
    if (evidence == Evidence::variables && inherited == nullptr) inherited = &known;
  }
  return inherited;
}

}  // namespace

Allocation find_allocation(int cores_per_rank) {
  const KnownScheduler* current = current_scheduler();
  if (current == nullptr) return {};
  HostSet hosts = current->hosts(cores_per_rank);
  return hosts.hosts().empty() ? Allocation() : Allocation{current->scheduler, std::move(hosts)};
}

std::optional<int> allocated_cores_per_rank() {
  const KnownScheduler* current = current_scheduler();
  return current != nullptr && current->cores_per_task != nullptr ? current->cores_per_task() : std::nullopt;
}

std::optional<int> cores_of_job_script(int usable_cores) {
  const KnownScheduler* current = current_scheduler();
  if (current == nullptr || current->cores_of_script == nullptr) return std::nullopt;
  const int cores = current->cores_of_script();
  // The scheduler's server is asked last, and only if its answer matters.
  if (cores <= 0 || cores >= usable_cores || (current->is_exclusive != nullptr && current->is_exclusive()))
    return std::nullopt;
  return cores;
}

void fit_slots_to_cores(Host& host, int cores_per_rank) {
  host.slots = std::clamp(*host.cores / cores_per_rank, 1, *host.slots);
}

HostSet slots_from_cores(const HostSet& cores, int cores_per_rank, bool is_exclusive) {
  HostSet hosts;
  for (Host host : cores.hosts()) {
    host.cores = host.slots;
    fit_slots_to_cores(host, cores_per_rank);
    if (is_exclusive) host.cores.reset();
    hosts.add(host, "the allocation");
  }
  return hosts;
}

std::optional<std::string> ask_scheduler(const char* command) {
  // NOLINTNEXTLINE(bugprone-command-processor): every command is a constant.
  std::FILE* output = popen(command, "re");
  if (output == nullptr) throw_errno(fmt::format("run `{}`", command));
  std::string text;
  for (int byte = 0; (byte = std::fgetc(output)) != EOF;) text += static_cast<char>(byte);
  return pclose(output) == 0 ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace rondo::launch
