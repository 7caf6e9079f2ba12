#include "topology/machine/hardware.hpp"

#include <fmt/format.h>
#include <hwloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>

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

/// Rondo needs none of these. `x86` runs on each CPU in turn, behind whatever is busy there, and adds nothing to /sys.
/// `gl` connects to the ports 6000 to 6009, and waits for ever on one that is no X server. The rest start GPU drivers.
constexpr std::array unwanted_components = {"x86", "gl", "opencl", "cuda", "nvml", "rsmi", "levelzero"};

/// hwloc loads every plugin before it can be told which to use, and only this variable prevents that. It also holds
/// for libpmix and libfabric, which use hwloc too. It is set before any thread can read the environment.
[[gnu::constructor]] void exclude_graphics_plugins() {
  constexpr const char* variable = "HWLOC_PLUGINS_BLACKLIST";
  const std::string plugins = "hwloc_gl.so,hwloc_opencl.so";
  const char* earlier = std::getenv(variable);
  if (earlier != nullptr && std::string_view(earlier).ends_with(plugins)) return;
  setenv(variable, (earlier != nullptr ? earlier + (',' + plugins) : plugins).c_str(), 1);
}

}  // namespace

Hardware::Hardware(Detail detail) : topology_(nullptr, hwloc_topology_destroy) {
  hwloc_topology_t topology = nullptr;
  checked(hwloc_topology_init(&topology), "start hwloc");
  topology_.reset(topology);
  for (const char* name : unwanted_components)
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, name);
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

std::vector<Distance> Hardware::distances(std::span<const std::string> devices, const std::string& cpus) const {
  hwloc_topology_t topology = topology_.get();
  const auto own = make_bitmap();
  const auto other = make_bitmap();
  hwloc_bitmap_list_sscanf(own.get(), cpus.c_str());
  std::vector<Distance> distances;
  for (const std::string& device : devices) {
    const hwloc_const_cpuset_t local = cpus_local_to(topology, device);
    hwloc_bitmap_andnot(other.get(), own.get(), local);
    const double far_cpus = hwloc_bitmap_weight(other.get());
    hwloc_bitmap_or(other.get(), own.get(), local);
    // Another rank may have CPUs that the cgroup of this process hides.
    const hwloc_obj* enclosing = hwloc_get_obj_covering_cpuset(topology, other.get());
    distances.push_back(
        {far_cpus / std::max(1, hwloc_bitmap_weight(own.get())),
         hwloc_bitmap_weight((enclosing != nullptr ? enclosing : hwloc_get_root_obj(topology))->cpuset)});
  }
  return distances;
}

}  // namespace rondo::topology
