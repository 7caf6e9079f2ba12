#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "launch/hosts/schedulers.hpp"
#include "launch/os/files.hpp"
#include "topology/machine/hardware.hpp"

namespace rondo::launch {
namespace {

/// LSB_MCPU_HOSTS is "a 4 b 2".
std::vector<Host> counted_lsf_hosts() {
  const SchedulerVariable list("LSB_MCPU_HOSTS");
  const std::vector<std::string_view> words = split_items(list.value);
  if (words.size() % 2 != 0) refuse_word(list.place, list.value, "expected a count after each host");
  std::vector<Host> hosts;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    check_name(words[i], list.place);
    hosts.push_back({std::string(words[i]), parse_count(words[i + 1], max_slots_per_host, "a count after each host",
                                                        words[i + 1], list.place)});
  }
  return hosts;
}

HostSet lsf_compute_hosts() {
  const std::vector<Host> counted = counted_lsf_hosts();
  // Under IBM's Cluster System Management, the script runs on a launch node that all jobs share.
  const bool has_launch_node = SchedulerVariable("CSM_ALLOCATION_ID") && counted.size() > 1 && counted[0].slots == 1;
  HostSet hosts;
  for (const Host& host : std::span(counted).subspan(has_launch_node ? 1 : 0)) hosts.add(host, "LSB_MCPU_HOSTS");
  return hosts;
}

struct LsfTasks {
  int count = 0;
  std::set<int> cpus;
};

/// How many cores these hardware threads make, on a host that is like this one. `local` are those of this machine.
int cores_among(const std::set<int>& cpus, const std::set<int>& local) {
  static const topology::Machine machine = topology::Hardware().machine();
  std::size_t threads_per_core = 1;
  for (const topology::Core& core : machine.cores) {
    const std::size_t listed = std::ranges::count_if(core.cpus, [&](int cpu) { return local.contains(cpu); });
    threads_per_core = std::max(threads_per_core, listed);
  }
  return static_cast<int>((cpus.size() + threads_per_core - 1) / threads_per_core);
}

/// The hosts of a job that asked for `affinity[...]`, with a slot for each task. For any other job there are none.
HostSet read_lsf_affinity() {
  const HostSet job = lsf_compute_hosts();
  std::map<const Host*, LsfTasks> tasks;
  // Each task has a line, such as "a 0,1,2,3 0 2": its host, its CPUs, and then its memory.
  std::istringstream lines(read_file(variable_or("LSB_AFFINITY_HOSTFILE")).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    std::string name;
    std::string cpus;
    if (!(std::istringstream(line) >> name >> cpus) || job.find(name) == nullptr) continue;
    LsfTasks& of_host = tasks[job.find(name)];
    ++of_host.count;
    for (const std::string_view cpu : split_items(cpus)) of_host.cpus.insert(leading_number(cpu));
  }
  // A file that leaves out a host is empty, or belongs to the job that submitted this one.
  if (tasks.empty() || tasks.size() != job.hosts().size()) return {};

  const Host* local = job.find("localhost");
  const std::set<int>& local_cpus = tasks.at(local != nullptr ? local : &job.hosts().front()).cpus;
  HostSet hosts;
  for (const Host& host : job.hosts()) {
    const LsfTasks& of_host = tasks.at(&host);
    hosts.add({.name = host.name, .slots = of_host.count, .cores = cores_among(of_host.cpus, local_cpus)},
              "LSB_AFFINITY_HOSTFILE");
  }
  return hosts;
}

/// The options need the file before the hosts do.
const HostSet& lsf_hosts_with_affinity() {
  static const HostSet hosts = read_lsf_affinity();
  return hosts;
}

}  // namespace

Evidence evidence_of_lsf() {
  const SchedulerVariable list("LSB_MCPU_HOSTS");
  if (!list) return Evidence::none;
  return std::ranges::any_of(split_items(list.value), is_this_machine) ? Evidence::job_on_this_machine
                                                                       : Evidence::variables;
}

HostSet lsf_hosts(int cores_per_rank) {
  const HostSet& with_affinity = lsf_hosts_with_affinity();
  if (with_affinity.hosts().empty())
    return slots_from_cores(lsf_compute_hosts(), cores_per_rank, is_exclusive_lsf_job());
  HostSet hosts;
  for (Host host : with_affinity.hosts()) {
    if (cores_per_rank > 1) fit_slots_to_cores(host, cores_per_rank);
    hosts.add(host, "LSB_AFFINITY_HOSTFILE");
  }
  return hosts;
}

std::optional<int> lsf_cores_per_task() {
  const HostSet& hosts = lsf_hosts_with_affinity();
  std::set<int> shares;
  for (const Host& host : hosts.hosts()) shares.insert(std::max(1, *host.cores / *host.slots));
  // Where hosts differ, the ranks of each share out its cores.
  return shares.size() == 1 ? std::optional(*shares.begin()) : std::nullopt;
}

int lsf_cores_of_script() {
  // LSF has then confined the script to its cores.
  if (SchedulerVariable("LSB_BIND_CPU_LIST")) return 0;
  std::string first_host;
  int cores = 0;
  std::istringstream(variable_or("LSB_MCPU_HOSTS")) >> first_host >> cores;
  return cores;
}

bool is_exclusive_lsf_job() {
  static const bool is_exclusive = [] {
    if (!SchedulerVariable("LSB_JOBID")) return false;
    // LSB_BATCH_JID names one element of an array. Long lines are folded anywhere, and go on after blanks.
    std::string status =
        ask_scheduler(R"sh(timeout 10 bjobs -l "${LSB_BATCH_JID:-$LSB_JOBID}" 2>/dev/null)sh").value_or("");
    std::erase_if(status, [](char letter) { return letter == ' ' || letter == '\n'; });
    return status.find(",ExclusiveExecution") != std::string::npos;
  }();
  return is_exclusive;
}

}  // namespace rondo::launch
