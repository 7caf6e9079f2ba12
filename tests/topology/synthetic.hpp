#pragma once

#include <fmt/format.h>
#include <hwloc.h>

#include <array>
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

/// A machine for HWLOC_XMLFILE, of two packages of two NUMA domains of two CPUs. Each domain has the devices "mlx5_D"
/// for the digits D of its word, and one at the PCI address 0000:Nb:00.0, where N is the domain's number.
inline std::string machine_with_devices(const std::array<std::string_view, 4>& devices) {
  const auto object = [](const char* type, int index, int cpus, int nodes, const std::string& inside = "") {
    return fmt::format(R"(<object type="{0}" os_index="{1}" cpuset="{2:#x}" complete_cpuset="{2:#x}" nodeset="{3:#x}"
        complete_nodeset="{3:#x}">{4}</object>)",
                       type, index, cpus, nodes, inside);
  };
  const auto domain = [&](int number) {
    const int cpus = 3 << 2 * number;
    std::string xml = object("NUMANode", number, cpus, 1 << number);
    for (const int cpu : {2 * number, 2 * number + 1}) xml += object("PU", cpu, 1 << cpu, 1 << number);
    for (const char digit : devices[number])
      xml += fmt::format(R"(<object type="OSDev" name="mlx5_{}" osdev_type="3"/>)", digit);
    xml += fmt::format(
        R"(<object type="PCIDev" pci_busid="0000:{}b:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>)", number);
    return object("Group", number, cpus, 1 << number, xml);
  };
  const std::string packages =
      object("Package", 0, 0x0f, 0x3, domain(0) + domain(1)) + object("Package", 1, 0xf0, 0xc, domain(2) + domain(3));
  return fmt::format(R"(<topology version="2.0">{}</topology>)", object("Machine", 0, 0xff, 0xf, packages));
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
