#include "topology/machine/hardware.hpp"

#include <fmt/format.h>
#include <hwloc.h>

#include <algorithm>
#include <map>

#include "topology/base/descriptor.hpp"
#include "topology/machine/affinity.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::topology {
namespace {

auto make_bitmap() {
  return std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>(hwloc_bitmap_alloc(), hwloc_bitmap_free);
}

/// A level that the machine lacks counts as one domain.
int index_of_ancestor(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t object) {
  const hwloc_obj* ancestor = hwloc_get_ancestor_obj_by_type(topology, type, object);
  return ancestor != nullptr ? static_cast<int>(ancestor->logical_index) : 0;
}

int speed_of(hwloc_topology_t topology, hwloc_obj_t thread) {
  const int kind = hwloc_cpukinds_get_by_cpuset(topology, thread->cpuset, 0);
  int efficiency = 0;
#if HWLOC_API_VERSION >= 0x00030000
  if (kind >= 0) hwloc_cpukinds_get_info(topology, kind, nullptr, &efficiency, nullptr, 0);
#else
  if (kind >= 0) hwloc_cpukinds_get_info(topology, kind, nullptr, &efficiency, nullptr, nullptr, 0);
#endif
  return efficiency;
}

hwloc_const_cpuset_t cpus_local_to(hwloc_topology_t topology, const std::string& device) {
  hwloc_obj_t found = hwloc_get_pcidev_by_busidstring(topology, device.c_str());
  for (hwloc_obj_t each = nullptr; (each = hwloc_get_next_osdev(topology, each));) {
    if (each->name == device) found = each;
  }
  return (found != nullptr ? hwloc_get_non_io_ancestor_obj(topology, found) : hwloc_get_root_obj(topology))->cpuset;
}

bool has_memory_policy(hwloc_topology_t topology) {
  hwloc_membind_policy_t policy = HWLOC_MEMBIND_FIRSTTOUCH;
  hwloc_get_membind(topology, make_bitmap().get(), &policy, HWLOC_MEMBIND_THREAD);
  return policy != HWLOC_MEMBIND_FIRSTTOUCH;
}

}  // namespace

Hardware::Hardware(Detail detail) : topology_(nullptr, hwloc_topology_destroy) {
  hwloc_topology_t topology = nullptr;
  checked(hwloc_topology_init(&topology), "start hwloc");
  topology_.reset(topology);
  // hwloc's x86 component runs on each CPU in turn, behind whatever is busy there, and adds nothing to /sys.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (detail == Detail::with_devices) hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  checked(hwloc_topology_load(topology), "discover the machine's topology");
}

Machine Hardware::machine() const {
  hwloc_topology_t topology = topology_.get();
  Machine machine{.cores = {}, .quota = cpu_quota()};
  for (hwloc_obj_t thread = nullptr; (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread));) {
    // hwloc leaves out what the cgroup forbids, but not what the affinity mask does.
    if (hwloc_topology_is_thissystem(topology) != 0 && !is_inherited_cpu(static_cast<int>(thread->os_index))) continue;
    const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
    const int id = hwloc_bitmap_first((core != nullptr ? core : thread)->complete_cpuset);
    if (machine.cores.empty() || machine.cores.back().id != id) {
      machine.cores.push_back({.id = id,
                               .cpus = {},
                               .package = index_of_ancestor(topology, HWLOC_OBJ_PACKAGE, thread),
                               .numa = hwloc_bitmap_first(thread->nodeset),
                               .l3 = index_of_ancestor(topology, HWLOC_OBJ_L3CACHE, thread),
                               .speed = speed_of(topology, thread)});
    }
    machine.cores.back().cpus.push_back(static_cast<int>(thread->os_index));
  }
  if (machine.cores.empty()) throw Error("hwloc finds no CPU that this process may use; check the HWLOC_* variables");
  return machine;
}

void Hardware::bind(std::span<const Core> cores) const {
  hwloc_topology_t topology = topology_.get();
  const std::vector<int> cpus = cpus_of(cores);
  const auto cpuset = make_bitmap();
  for (const int cpu : cpus) hwloc_bitmap_set(cpuset.get(), cpu);
  checked(hwloc_set_cpubind(topology, cpuset.get(), HWLOC_CPUBIND_THREAD),
          fmt::format("bind to CPUs {}", format_ranges(cpus)));

  const bool one_domain = std::ranges::all_of(cores, [&](const Core& core) { return core.numa == cores[0].numa; });
  if (one_domain && hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) > 1 && !has_memory_policy(topology)) {
    // Without HWLOC_MEMBIND_STRICT this is a preference. Containers often refuse it, and first touch then comes close.
    hwloc_set_membind(topology, cpuset.get(), HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_THREAD);
  }
}

std::vector<std::size_t> Hardware::nearest_devices(std::span<const std::string> devices,
                                                   std::span<const Core> cores) const {
  const std::vector<int> cpus = cpus_of(cores);
  std::map<std::pair<std::ptrdiff_t, int>, std::vector<std::size_t>> by_distance;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const hwloc_const_cpuset_t local = cpus_local_to(topology_.get(), devices[i]);
    const auto is_far = [&](int cpu) { return hwloc_bitmap_isset(local, cpu) == 0; };
    by_distance[{std::ranges::count_if(cpus, is_far), hwloc_bitmap_weight(local)}].push_back(i);
  }
  return by_distance.begin()->second;
}

}  // namespace rondo::topology
