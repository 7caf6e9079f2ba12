#pragma once

#include <memory>
#include <span>

#include "topology/machine/machine.hpp"

struct hwloc_topology;

namespace rondo::topology {

/// This host as hwloc finds it. Where HWLOC_SYNTHETIC or HWLOC_XMLFILE describes another, binding does nothing.
class Hardware {
 public:
  /// Finding devices more than doubles the time.
  enum class Detail { cpus, with_devices };

  explicit Hardware(Detail detail = Detail::cpus);

  /// What lies inside the affinity mask and the cgroups of this process.
  Machine machine() const;

  /// Keeps this thread, and whatever it starts, on these cores. If they lie in one of several NUMA domains, memory
  /// comes from there while it lasts, unless the process already has a memory policy.
  void bind(std::span<const Core> cores) const;

  /// The indices of the nearest `devices`: those local to most of the cores' CPUs, and then to fewest others. A device
  /// goes by the kernel's name, such as "mlx5_0", or by its PCI address. An unknown one is local to all.
  std::vector<std::size_t> nearest_devices(std::span<const std::string> devices, std::span<const Core> cores) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
};

}  // namespace rondo::topology
