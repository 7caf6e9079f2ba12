#pragma once

#include <span>
#include <vector>

#include "launch/hosts/host_list.hpp"
#include "launch/hosts/host_set.hpp"
#include "launch/options/options.hpp"

namespace rondo::launch {

/// Where a job may run.
struct Cluster {
  /// There is at least one host, and no machine comes twice.
  std::vector<Host> hosts;
  /// The scheduler that allocated the hosts.
  Scheduler scheduler = Scheduler::none;
};

HostSet excluded_hosts(const Options& options);

/// The hosts that the user named, inside the scheduler's allocation if there is one; or else this machine alone.
Cluster find_cluster(const Options& options);

struct Assignment {
  /// The ranks of each host, in rising order. A host may have none.
  std::vector<std::vector<int>> ranks;
  bool oversubscribed = false;
};

/// Shares out `options.ranks` ranks, or else as many as fit. `cores` gives the usable cores of each host, and matters
/// only where its slots are not stated. Throws an `InputError` if `max_slots` leaves no room.
Assignment assign_ranks(std::span<const Host> hosts, std::span<const int> cores, const Options& options);

}  // namespace rondo::launch
