#pragma once

#include <compare>
#include <memory>
#include <span>

#include "topology/machine/machine.hpp"

struct hwloc_topology;

namespace rondo::topology {

/// How far a device is from some CPUs. Only the order means anything.
struct Distance {
  /// The share of the CPUs to which the device is not local.
  double far_share = 0;
  /// How many CPUs the smallest part of the machine has that holds both them and the device.
  int enclosing_cpus = 0;

  auto operator<=>(const Distance&) const = default;
};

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

  /// How far each device is from `cpus`, a list such as "0-3,8". A device goes by the kernel's name, such as "mlx5_0",
  /// or by its PCI address. An unknown one is local to all.
  std::vector<Distance> distances(std::span<const std::string> devices, const std::string& cpus) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
};

}  // namespace rondo::topology
