#include <gmock/gmock.h>
#include <sched.h>

#include <thread>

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

TEST(Machine, ListsNumbersAsTheKernelDoes) {
  EXPECT_EQ(topology::format_ranges(std::vector{0, 1, 2, 5, 7, 8}), "0-2,5,7-8");
  EXPECT_EQ(topology::format_ranges({}), "");
}

}  // namespace
}  // namespace rondo::test
