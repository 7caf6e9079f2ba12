#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sched.h>

#include <thread>

#include "tests/support/shell.hpp"
#include "tests/topology/synthetic.hpp"

namespace rondo::test {
namespace {

using testing::ElementsAre;

std::vector<int> current_affinity() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof(mask), &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

TEST(Hardware, DescribesEveryLevelOfTwoSocketsWithSmt) {
  const topology::Machine machine = synthetic_machine(two_sockets_with_smt);
  ASSERT_EQ(machine.cores.size(), 16);
  for (int i = 0; const topology::Core& core : machine.cores) {
    EXPECT_THAT(core.cpus, ElementsAre(i, i + 16));
    EXPECT_EQ(std::tuple(core.id, core.l3, core.numa, core.package), std::tuple(i, i / 2, i / 4, i / 8));
    ++i;
  }
}

TEST(Hardware, TakesEachThreadForACoreWhereNoCoresAreKnown) { EXPECT_EQ(synthetic_machine("pu:3").cores.size(), 3); }

TEST(Hardware, FindsExactlyTheCpusOfThisProcess) {
  EXPECT_EQ(topology::cpus_of(topology::Hardware().machine().cores), current_affinity());
}

TEST(Hardware, BindsTheCallingThread) {
  const topology::Hardware hardware;
  const topology::Core last = hardware.machine().cores.back();
  std::jthread([&] {
    hardware.bind({&last, 1});
    EXPECT_EQ(current_affinity(), last.cpus);
  }).join();
}

TEST(Hardware, FindsTheDevicesNearestSomeCores) {
  const auto package = [](int number, std::string_view cpus, std::string_view devices) {
    const std::string place = fmt::format(
        R"(os_index="{0}" cpuset="{1}" complete_cpuset="{1}" nodeset="{1}" complete_nodeset="{1}")", number, cpus);
    std::string xml =
        fmt::format(R"(<object type="Package" {0}><object type="NUMANode" {0}/><object type="PU" {0}/>)", place);
    for (const char device : devices)
      xml += fmt::format(R"(<object type="OSDev" name="mlx5_{}" osdev_type="3"/>)", device);
    return xml + fmt::format(R"(<object type="PCIDev" pci_busid="0000:{}b:00.0"
        pci_type="0302 [10de:2330] [10de:16c1] a1"/></object>)",
                             number);
  };
  const Shell shell;
  shell.write("machine.xml", fmt::format(R"(<topology version="2.0"><object type="Machine" os_index="0" cpuset="0x3"
      complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3">{}{}</object></topology>)",
                                         package(0, "0x1", "0"), package(1, "0x2", "12")));
  setenv("HWLOC_XMLFILE", (shell.folder() / "machine.xml").c_str(), 1);
  const topology::Hardware hardware(topology::Hardware::Detail::with_devices);
  unsetenv("HWLOC_XMLFILE");

  const std::vector<topology::Core> cores = hardware.machine().cores;
  const std::vector<std::string> devices = {"mlx5_2", "unknown", "mlx5_0", "mlx5_1"};
  EXPECT_THAT(hardware.nearest_devices(devices, std::span(cores).first(1)), ElementsAre(2));
  EXPECT_THAT(hardware.nearest_devices(devices, std::span(cores).last(1)), ElementsAre(0, 3));

  const std::vector<std::string> gpus = {"0000:1B:00.0", "0000:0B:00.0"};
  EXPECT_THAT(hardware.nearest_devices(gpus, std::span(cores).first(1)), ElementsAre(1));
  EXPECT_THAT(hardware.nearest_devices(gpus, std::span(cores).last(1)), ElementsAre(0));
}

TEST(Machine, ListsNumbersAsTheKernelDoes) {
  EXPECT_EQ(topology::format_ranges(std::vector{0, 1, 2, 5, 7, 8}), "0-2,5,7-8");
  EXPECT_EQ(topology::format_ranges({}), "");
}

}  // namespace
}  // namespace rondo::test
