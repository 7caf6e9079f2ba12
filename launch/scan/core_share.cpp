#include "launch/scan/core_share.hpp"

#include <algorithm>

#include "launch/hosts/host_names.hpp"
#include "launch/launcher/cluster.hpp"
#include "topology/machine/hardware.hpp"

namespace rondo::launch {

CoreShare share_cores(const Options& options, std::size_t runs) {
  const Cluster cluster = find_cluster(options);
  const Host& host = cluster.hosts.front();
  if (cluster.hosts.size() > 1 || !is_this_machine(host.name) || host.needs_login) return {};

  topology::Machine machine = topology::Hardware().machine();
  machine.granted = host.cores;
  const int threads = options.placement.cores_per_rank.value_or(1);
  const std::optional<int> stated_slots = options.ranks_per_host ? host.allocated_slots : host.slots;
  const int slots = std::min(machine.slots() / threads, stated_slots.value_or(max_ranks));
  const std::optional<int> ranks = options.ranks ? options.ranks : options.ranks_per_host;
  const int at_once = std::min(static_cast<int>(runs), slots / ranks.value_or(1));
  if (at_once <= 1) return {};

  const int share = slots / at_once;
  return {static_cast<std::size_t>(at_once), ranks.value_or(share),
          options.placement.cores_per_rank.value_or(share / ranks.value_or(share))};
}

}  // namespace rondo::launch
