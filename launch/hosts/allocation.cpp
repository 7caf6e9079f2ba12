#include "launch/hosts/allocation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <rondo/error.hpp>

#include "launch/hosts/host_names.hpp"
#include "launch/hosts/hostfile.hpp"
#include "launch/hosts/slurm_task.hpp"
#include "launch/os/environment.hpp"

namespace rondo::launch {
namespace {

/// A variable that a scheduler sets. An empty one counts as unset.
struct SchedulerVariable {
  explicit SchedulerVariable(const char* name)
      : place(fmt::format("environment: {}", name)), value(variable_or(name)) {}
  explicit operator bool() const { return !value.empty(); }
  int count() const { return parse_count(value, 1 << 24, "a count", value, place); }

  std::string place;
  std::string value;
};

/// Slurm's "2(x3),1" is 2, 2, 2, 1.
std::vector<int> counts_per_node(const SchedulerVariable& variable, std::size_t nodes) {
  std::vector<int> counts;
  for (const std::string_view item : split_items(variable.value)) {
    const std::size_t open = item.ends_with(')') ? item.find("(x") : std::string_view::npos;
    const std::string_view times = open == std::string_view::npos ? "1" : item.substr(open + 2, item.size() - open - 3);
    counts.insert(counts.end(), parse_count(times, max_hosts, "a number of nodes", item, variable.place),
                  parse_count(item.substr(0, open), max_slots_per_host, "a count for each node", item, variable.place));
    if (counts.size() > nodes) break;
  }
  if (counts.size() != nodes) {
    refuse_word(variable.place, variable.value, fmt::format("expected a count for each of the job's {} nodes", nodes));
  }
  return counts;
}

Allocation slurm_allocation(const SchedulerVariable& job_nodes, int cores_per_rank) {
  const int step_tasks = tasks_of_own_step();
  // A lone task has been given CPUs, not nodes. Many such steps may share one allocation.
  if (step_tasks == 1) return {};
  // Under `srun --pty`, only the first task has a terminal, so only one copy of rondo runs.
  if (step_tasks > 1 && !SchedulerVariable("SLURM_PTY_PORT")) {
    throw InputError(
        fmt::format("srun has started {0} copies of rondo, and each would start a whole job. Leave srun out, as in "
                    "`rondo run -n {0} "
                    "PROGRAM` under salloc or sbatch; or leave rondo out, as in `srun -n {0} --mpi=pmi2 PROGRAM`",
                    step_tasks));
  }

  const SchedulerVariable nodes = step_tasks > 0 ? SchedulerVariable("SLURM_STEP_NODELIST") : job_nodes;
  HostSet names;
  for (const std::string_view item : split_items(nodes.value)) {
    for (const std::string& name : expand_ranges(item, nodes.place)) names.add({name}, nodes.place);
  }
  std::vector<Host> hosts = names.hosts();
  const SchedulerVariable tasks(step_tasks > 0 ? "SLURM_STEP_TASKS_PER_NODE" : "SLURM_TASKS_PER_NODE");
  const SchedulerVariable cpus("SLURM_JOB_CPUS_PER_NODE");
  std::vector<int> slots(hosts.size(), 1);
  if (tasks || cpus) slots = counts_per_node(tasks ? tasks : cpus, hosts.size());
  if (cpus && step_tasks == 0 && (!tasks || cores_per_rank > allocated_cores_per_rank().value_or(1))) {
    // If a rank needs more cores than a task of Slurm has, fewer ranks fit.
    std::ranges::transform(slots, counts_per_node(cpus, hosts.size()), slots.begin(),
                           [&](int count, int cores) { return std::clamp(cores / cores_per_rank, 1, count); });
  }

  Allocation allocation{Scheduler::slurm};
  for (std::size_t i = 0; i < hosts.size(); ++i) allocation.hosts.add({hosts[i].name, slots[i]}, nodes.place);
  return allocation;
}

/// LSB_MCPU_HOSTS is "a 4 b 2", in cores.
Allocation lsf_allocation(const SchedulerVariable& list, int cores_per_rank) {
  const std::vector<std::string_view> words = split_items(list.value);
  if (words.size() % 2 != 0) refuse_word(list.place, list.value, "expected a count after each host");
  HostSet cores;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    check_name(words[i], list.place);
    const int count =
        parse_count(words[i + 1], max_slots_per_host, "a count after each host", words[i + 1], list.place);
    cores.add({std::string(words[i]), count}, list.place);
  }

  Allocation allocation{Scheduler::lsf};
  for (const Host& host : cores.hosts()) {
    const int slots = std::max(1, host.slots.value_or(1) / cores_per_rank);
    allocation.hosts.add({.name = host.name, .slots = slots, .cores = host.slots}, list.place);
  }
  return allocation;
}

/// The node file has a line for each rank.
Allocation pbs_allocation(const SchedulerVariable& file) {
  Allocation allocation{Scheduler::pbs};
  for (const Host& host : read_hostfile(file.value, file.place, 1).hosts) allocation.hosts.add(host, file.place);
  return allocation;
}

}  // namespace

Allocation find_allocation(int cores_per_rank) {
  // Slurm comes first, because it can also set the variables of PBS for the sake of old scripts.
  for (const char* name : {"SLURM_JOB_NODELIST", "SLURM_NODELIST"}) {
    if (const SchedulerVariable nodes(name); nodes) return slurm_allocation(nodes, cores_per_rank);
  }
  if (const SchedulerVariable list("LSB_MCPU_HOSTS"); list) return lsf_allocation(list, cores_per_rank);
  if (const SchedulerVariable file("PBS_NODEFILE"); file) return pbs_allocation(file);
  return {};
}

std::optional<int> allocated_cores_per_rank() {
  const SchedulerVariable cpus("SLURM_CPUS_PER_TASK");
  return cpus && tasks_of_own_step() != 1 ? std::optional(cpus.count()) : std::nullopt;
}

}  // namespace rondo::launch
