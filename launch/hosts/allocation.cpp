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
};

/// Of two with the same evidence, the earlier one counts. Slurm can also set the variables of PBS. Flux runs inside the
/// jobs of all the others, and removes only Slurm's variables.
constexpr std::array known_schedulers = {
    KnownScheduler{Scheduler::slurm, evidence_of_slurm, slurm_hosts, slurm_cores_per_task},
    KnownScheduler{Scheduler::flux, evidence_of_flux, flux_hosts},
    KnownScheduler{Scheduler::lsf, evidence_of_lsf, lsf_hosts, lsf_cores_per_task},
    KnownScheduler{Scheduler::pbs, evidence_of_pbs, pbs_hosts},
    KnownScheduler{Scheduler::grid_engine, evidence_of_grid_engine, grid_engine_hosts}};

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

HostSet slots_from_cores(const HostSet& cores, int cores_per_rank) {
  HostSet hosts;
  for (Host host : cores.hosts()) {
    host.cores = host.slots;
    host.slots = std::max(1, *host.cores / cores_per_rank);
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
