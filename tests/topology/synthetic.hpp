#pragma once

#include <hwloc.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "topology/machine/hardware.hpp"
#include "topology/placement/placement.hpp"

namespace rondo::test {

/// Two packages of two NUMA domains of two L3 caches of two cores. As on x86, core N has the threads N and N + 16.
inline constexpr const char* two_sockets_with_smt = "package:2 group:2 [numa] l3:2 core:2 pu:2(indexes=2*16:1*2)";

/// What Rondo discovers while an HWLOC_* variable describes another machine.
inline topology::Machine discover_with(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), 1);
  const topology::Hardware hardware;
  unsetenv(variable);
  topology::Machine machine = hardware.machine();
  machine.quota.reset();
  return machine;
}

inline topology::Machine synthetic_machine(const std::string& shape) { return discover_with("HWLOC_SYNTHETIC", shape); }

/// Writes a machine for HWLOC_XMLFILE, on which the listed CPUs are faster than the rest.
inline void write_hybrid_machine(const std::filesystem::path& file, const char* shape, const char* fast_cpus) {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  hwloc_topology_set_synthetic(topology, shape);
  hwloc_topology_load(topology);
  hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
  const auto add_kind = [&](int efficiency) {
#if HWLOC_API_VERSION >= 0x00030000
    hwloc_cpukinds_register(topology, cpus, efficiency, nullptr, 0);
#else
    hwloc_cpukinds_register(topology, cpus, efficiency, 0, nullptr, 0);
#endif
  };
  hwloc_bitmap_list_sscanf(cpus, fast_cpus);
  add_kind(1);
  hwloc_bitmap_andnot(cpus, hwloc_topology_get_topology_cpuset(topology), cpus);
  add_kind(0);
  hwloc_topology_export_xml(topology, file.c_str(), 0);
  hwloc_bitmap_free(cpus);
  hwloc_topology_destroy(topology);
}

/// Where each rank may run, as "0-3,8", or "" if it is unbound.
inline std::vector<std::string> bindings(const std::vector<topology::Binding>& ranks) {
  std::vector<std::string> lists;
  lists.reserve(ranks.size());
  for (const topology::Binding& binding : ranks)
    lists.push_back(topology::format_ranges(topology::cpus_of(binding.allowed)));
  return lists;
}

}  // namespace rondo::test
