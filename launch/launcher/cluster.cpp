#include "launch/launcher/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include <rondo/error.hpp>

#include "launch/hosts/allocation.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {
namespace {

HostSet set_of(std::span<const Host> hosts) {
  HostSet set;
  for (const Host& host : hosts) set.add(host, "the list of hosts");
  return set;
}

/// The host under the scheduler's name for it, with no more slots than the scheduler gave.
Host inside(const HostSet& allocation, const Host& host) {
  const Host* given = allocation.find(host.name);
  if (given == nullptr) {
    const std::vector<Host>& all = allocation.hosts();
    throw InputError(fmt::format("the host {} is not in this job's allocation, which is {}{}{}", host.name,
                                 all.front().name,
                                 all.size() > 2   ? " to "
                                 : all.size() > 1 ? " and "
                                                  : "",
                                 all.size() > 1 ? all.back().name : ""));
  }
  Host chosen = *given;
  if (host.slots) chosen.slots = std::min(host.slots, given->slots);
  chosen.max_slots = host.max_slots;
  chosen.user = host.user;
  chosen.port = host.port;
  return chosen;
}

}  // namespace

HostSet excluded_hosts(const Options& options) {
  HostSet set;
  for (const Host& host : options.excluded_hosts) set.add({host.name}, "the list of hosts");
  return set;
}

Cluster find_cluster(const Options& options) {
  const Allocation allocation = find_allocation(options.placement.cores_per_rank.value_or(1));
  std::vector<Host> hosts = options.hosts;
  if (allocation.scheduler != Scheduler::none) {
    for (Host& host : hosts) host = inside(allocation.hosts, host);
    if (hosts.empty()) hosts = allocation.hosts.hosts();
    // A login of the user's choice would not enter the job either.
    for (Host& host : hosts) host.needs_login = host.needs_login && options.rsh.empty();
  }
  if (hosts.empty()) hosts.push_back({topology::host_name()});

  const HostSet excluded = excluded_hosts(options);
  std::erase_if(hosts, [&](const Host& host) { return excluded.find(host.name) != nullptr; });
  if (hosts.empty()) throw InputError("the hostfile excludes every host with ^");
  Cluster cluster{set_of(hosts).hosts(), allocation.scheduler};
  for (Host& host : cluster.hosts) {
    if (!options.ranks_per_host) continue;
    if (const Host* given = allocation.hosts.find(host.name)) host.allocated_slots = given->slots;
    host.slots = std::min(options.ranks_per_host, {host.max_slots.value_or(max_ranks)});
  }
  return cluster;
}

Assignment assign_ranks(std::span<const Host> hosts, std::span<const int> cores, const Options& options) {
  std::vector<topology::Capacity> capacities;
  std::int64_t slots = 0;
  std::int64_t limit = 0;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const int most = hosts[i].max_slots.value_or(max_ranks);
    const int usual = hosts[i].slots ? *hosts[i].slots : cores[i] / options.placement.cores_per_rank.value_or(1);
    capacities.push_back({.slots = std::clamp(usual, 1, most), .limit = most});
    slots += capacities.back().slots;
    limit += most;
  }

  if (!options.ranks && slots > max_ranks) {
    throw InputError(fmt::format("the hosts have {} slots, and a job has at most {} ranks", slots, max_ranks));
  }
  const std::int64_t wanted = options.ranks.value_or(slots);
  const auto ranks = static_cast<int>(options.ranks_may_shrink ? std::min(wanted, slots) : wanted);
  if (ranks > limit) {
    throw InputError(fmt::format("{} ranks do not fit, since max_slots allows {} on these hosts", ranks, limit));
  }
  return {topology::assign_to_hosts(capacities, ranks, options.placement.map_by), ranks > slots};
}

}  // namespace rondo::launch
