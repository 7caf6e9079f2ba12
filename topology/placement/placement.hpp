#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "topology/machine/machine.hpp"

namespace rondo::topology {

enum class MapBy {
  /// Fill one node after another, and spread each node's ranks evenly over its cores, in order.
  slot,
  /// Deal ranks to the nodes in turn. Inside a node, as `slot`.
  node,
  /// Deal a node's ranks to its packages, NUMA domains or L3 caches in turn.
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

/// The ranks that a node takes as a rule, and the most that it ever does.
struct Capacity {
  int slots = 1;
  int limit = std::numeric_limits<int>::max();
};

/// The ranks of each node, in rising order. Those beyond the slots are shared out in proportion to the slots, as far as
/// the limits allow, which must leave room for all.
std::vector<std::vector<int>> assign_to_nodes(std::span<const Capacity> nodes, int ranks, MapBy map_by);

/// A binding for each of a node's ranks. If they cannot all have cores of their own, none is bound.
std::vector<Binding> place(const Machine& machine, int ranks, const Policy& policy);

}  // namespace rondo::topology
