#pragma once

#include <memory>
#include <span>

#include "topology/machine.hpp"

struct hwloc_topology;

namespace rondo::topology {

/// This node as hwloc finds it. Where HWLOC_SYNTHETIC or HWLOC_XMLFILE describes another, binding does nothing.
class Hardware {
 public:
  Hardware();

  /// What lies inside the affinity mask and the cgroups of this process.
  Machine machine() const;

  /// Keeps this thread, and whatever it starts, on these cores. If they lie in one of several NUMA domains, memory
  /// comes from there while it lasts, unless the process already has a memory policy.
  void bind(std::span<const Core> cores) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
};

}  // namespace rondo::topology
