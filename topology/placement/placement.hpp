#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "topology/machine/machine.hpp"

namespace rondo::topology {

enum class MapBy {
  /// Fill one host after another, and spread each host's ranks evenly over its cores, in order.
  slot,
  /// Deal ranks to the hosts in turn. Inside a host, as `slot`.
  node,
  /// Deal a host's ranks to its packages, NUMA domains or L3 caches in turn.
  package,
  numa,
  l3,
  /// Pack ranks side by side, on one core each unless told otherwise.
  core
};

enum class BindTo {
  /// As `core`, but by default with an equal share of all the cores; and as `none` under a CPU quota.
  share,
  /// The rank's own cores, by default one.
  core,
  /// The whole of the domains in which its own cores lie.
  l3,
  numa,
  package,
  none
};

struct Policy {
  MapBy map_by = MapBy::slot;
  BindTo bind_to = BindTo::share;
  std::optional<int> cores_per_rank = std::nullopt;
};

/// Where one rank runs.
struct Binding {
  int threads = 1;
  /// The cores that no other rank has, fastest first, and those that it may run on. Both are empty if it is unbound.
  std::vector<Core> own = {};
  std::vector<Core> allowed = {};
};

/// How many ranks a host can take.
struct Capacity {
  int slots = 1;
  /// The most ranks that it may be given now, whatever its slots.
  int limit = std::numeric_limits<int>::max();
  /// The ranks that already run there.
  int taken = 0;
};

/// The new ranks of each host, in rising order. Free slots are used first, and the other ranks are shared out in
/// proportion to the slots, as far as the limits allow. The limits must leave room for all.
std::vector<std::vector<int>> assign_to_hosts(std::span<const Capacity> hosts, int ranks, MapBy map_by);

/// A binding for each of a host's ranks. If they cannot all have cores that are known to be their own, none is bound.
std::vector<Binding> place(const Machine& machine, int ranks, const Policy& policy);

}  // namespace rondo::topology
