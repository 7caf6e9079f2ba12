#include <fcntl.h>

#include <algorithm>
#include <map>

#include <rondo/error.hpp>

#include "launch/hosts/schedulers.hpp"
#include "launch/hosts/slurm_task.hpp"

namespace rondo::launch {
namespace {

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

std::vector<Host> listed_nodes(const SchedulerVariable& nodes) {
  HostSet names;
  for (const std::string_view item : split_items(nodes.value)) {
    for (const std::string& name : expand_ranges(item, nodes.place)) names.add({name}, nodes.place);
  }
  return names.hosts();
}

/// An ordinary job, or one component of a heterogeneous job, which has variables of its own.
struct SlurmComponent {
  SchedulerVariable variable(const std::string& name) const {
    return SchedulerVariable(number ? fmt::format("{}_HET_GROUP_{}", name, *number) : name);
  }

  SchedulerVariable nodes() const {
    const SchedulerVariable nodes = variable("SLURM_JOB_NODELIST");
    return nodes ? nodes : variable("SLURM_NODELIST");
  }

  std::vector<std::string> srun_options() const {
    return number ? std::vector{fmt::format("--het-group={}", *number)} : std::vector<std::string>();
  }

  /// Each host's slots are its tasks, and its cores are Slurm's CPUs.
  std::vector<Host> hosts() const {
    std::vector<Host> hosts = listed_nodes(nodes());
    const SchedulerVariable tasks = variable("SLURM_TASKS_PER_NODE");
    const SchedulerVariable cpus = variable("SLURM_JOB_CPUS_PER_NODE");
    const std::vector<int> slots =
        tasks || cpus ? counts_per_node(tasks ? tasks : cpus, hosts.size()) : std::vector(hosts.size(), 1);
    const std::vector<int> cores = cpus ? counts_per_node(cpus, hosts.size()) : std::vector<int>();
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      hosts[i].slots = slots[i];
      if (cpus) hosts[i].cores = cores[i];
      hosts[i].login_options = srun_options();
    }
    return hosts;
  }

  std::optional<int> cpus_per_task() const {
    const SchedulerVariable asked = variable("SLURM_CPUS_PER_TASK");
    if (!asked) return std::nullopt;
    int cpus = asked.count();
    if (!variable("SLURM_TASKS_PER_NODE")) return cpus;
    // `salloc` leaves an inherited value as it is, which may be more than its own tasks have.
    for (const Host& host : hosts()) {
      if (host.cores) cpus = std::clamp(*host.cores / *host.slots, 1, cpus);
    }
    return cpus;
  }

  std::optional<int> number = std::nullopt;
};

std::vector<SlurmComponent> slurm_components() {
  const SchedulerVariable count("SLURM_HET_SIZE");
  std::vector<SlurmComponent> components;
  for (int number = 0; count && number < count.count() && SlurmComponent{number}.nodes(); ++number) {
    components.push_back({number});
  }
  // An ordinary job inherits these variables from a heterogeneous one that submitted it.
  const bool is_this_job = std::ranges::any_of(components, [](const SlurmComponent& component) {
    return component.variable("SLURM_JOB_ID").value == variable_or("SLURM_JOB_ID");
  });
  return is_this_job ? components : std::vector<SlurmComponent>(1);
}

/// Only the first task of `srun --pty` has a terminal. The others, and the tasks of later steps, have only the
/// variable.
bool has_terminal_of_srun() {
  return SchedulerVariable("SLURM_PTY_PORT") && Descriptor(open("/dev/tty", O_RDONLY | O_CLOEXEC)).get() >= 0;
}

/// The tasks of the step to which Rondo must keep, or 0 if it may use the whole job.
int tasks_to_keep_to() {
  const int tasks = tasks_of_own_step();
  // Some sites make the shell of `salloc` with `srun -n1 --pty --preserve-env`, which leaves the job's counts in place.
  const bool is_shell_of_job = tasks == 1 && variable_or("SLURM_TASKS_PER_NODE") != "1" && has_terminal_of_srun();
  return is_shell_of_job ? 0 : tasks;
}

std::vector<Host> hosts_of_own_step() {
  std::vector<Host> hosts = listed_nodes(SchedulerVariable("SLURM_STEP_NODELIST"));
  const std::vector<int> tasks = counts_per_node(SchedulerVariable("SLURM_STEP_TASKS_PER_NODE"), hosts.size());
  std::map<std::string, std::vector<std::string>> options_of_nodes;
  for (const SlurmComponent& component : slurm_components()) {
    if (!component.number) break;
    for (const Host& member : listed_nodes(component.nodes())) options_of_nodes[member.name] = component.srun_options();
  }
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    hosts[i].slots = tasks[i];
    hosts[i].login_options = options_of_nodes[hosts[i].name];
  }
  return hosts;
}

std::vector<Host> hosts_of_slurm_job(int cores_per_rank) {
  std::vector<Host> hosts;
  for (const SlurmComponent& component : slurm_components()) {
    // If a rank needs more cores than a task of Slurm has, fewer ranks fit.
    const bool needs_more =
        !component.variable("SLURM_TASKS_PER_NODE") || cores_per_rank > component.cpus_per_task().value_or(1);
    for (Host& host : component.hosts()) {
      if (host.cores && needs_more) fit_slots_to_cores(host, cores_per_rank);
      hosts.push_back(std::move(host));
    }
  }
  return hosts;
}

/// Before Slurm 23.11, a step that names no GPUs repeats the job's request. Such a request would give an agent the GPUs
/// of one task, or ask a few of the nodes for those of all.
bool counts_gpus_other_than_by_node() {
  return std::ranges::any_of(slurm_components(), [](const SlurmComponent& component) {
    return component.variable("SLURM_GPUS") || component.variable("SLURM_GPUS_PER_TASK") ||
           component.variable("SLURM_GPUS_PER_SOCKET") || component.variable("SLURM_NTASKS_PER_GPU");
  });
}

/// Whether a task, a batch script or `salloc` is among this process and its ancestors.
bool slurm_runs_here() {
  const std::string submit_host = variable_or("SLURM_SUBMIT_HOST");
  return !slurm_node_name().empty() || (!submit_host.empty() && is_this_machine(submit_host));
}

}  // namespace

Evidence evidence_of_slurm() {
  if (!slurm_components().front().nodes()) return Evidence::none;
  return slurm_runs_here() ? Evidence::job_on_this_machine : Evidence::variables;
}

HostSet slurm_hosts(int cores_per_rank) {
  const int step_tasks = tasks_to_keep_to();
  // A lone task has been given CPUs, not nodes. Many such steps may share one allocation.
  if (step_tasks == 1) return {};
  if (step_tasks > 1 && !has_terminal_of_srun()) {
    throw InputError(
        fmt::format("srun has started {0} copies of rondo, and each would start a whole job. Leave srun out, as in "
                    "`rondo run -n {0} "
                    "PROGRAM` under salloc or sbatch; or leave rondo out, as in `srun -n {0} --mpi=pmi2 PROGRAM`",
                    step_tasks));
  }

  const bool is_confined = slurm_runs_here() && !has_all_of_jobs_share();
  std::map<std::string, std::vector<std::string>> for_gpus;
  if (counts_gpus_other_than_by_node()) for_gpus = srun_options_for_gpus();
  HostSet hosts;
  for (Host& host : step_tasks > 0 ? hosts_of_own_step() : hosts_of_slurm_job(cores_per_rank)) {
    host.needs_login = is_confined;
    std::ranges::copy(for_gpus[host.name], std::back_inserter(host.login_options));
    hosts.add(host, "Slurm's list of nodes");
  }
  return hosts;
}

std::optional<int> slurm_cores_per_task() {
  const int step_tasks = tasks_to_keep_to();
  const SchedulerVariable of_step("SLURM_CPUS_PER_TASK");
  if (step_tasks > 0) return step_tasks > 1 && of_step ? std::optional(of_step.count()) : std::nullopt;

  // Where components differ, the ranks of each host share out its cores.
  const std::vector<SlurmComponent> components = slurm_components();
  const std::optional<int> first = components.front().cpus_per_task();
  const auto agrees = [&](const SlurmComponent& component) { return component.cpus_per_task() == first; };
  return std::ranges::all_of(components, agrees) ? first : std::nullopt;
}

}  // namespace rondo::launch
