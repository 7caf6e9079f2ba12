#include "topology/machine/cgroups.hpp"

#include <gtest/gtest.h>

#include "tests/support/shell.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::test {
namespace {

class OomKills : public testing::Test, public Shell {};

TEST_F(OomKills, AreThoseOfTheNearestGroupThatCountsThem) {
  write("proc/self/cgroup", "4:memory:/job\n0::/job/step\n");
  write("proc/vmstat", "pgfault 9\noom_kill 7\n");
  EXPECT_EQ(topology::oom_kills(folder()), 7);
  write("sys/fs/cgroup/job/memory.events", "oom 5\noom_kill 3\n");
  EXPECT_EQ(topology::oom_kills(folder()), 3);
  write("sys/fs/cgroup/memory/job/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n");
  EXPECT_EQ(topology::oom_kills(folder()), 1);
}

class MemoryLimit : public testing::Test, public Shell {};

TEST_F(MemoryLimit, IsTheLeastOfTheMachineAndEveryGroupAbove) {
  write("proc/self/cgroup", "4:memory:/job\n0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_FALSE(topology::memory_limit(folder()).set_by_cgroup);
  EXPECT_EQ(topology::memory_limit(folder()).bytes,
            1024 * std::stod(run("awk '/MemTotal/ {print $2}' /proc/meminfo").out));

  write("sys/fs/cgroup/job/memory.max", "3000000\n");
  EXPECT_EQ(topology::memory_limit(folder()).bytes, 3e6);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000\n");
  EXPECT_EQ(topology::memory_limit(folder()).bytes, 2e6);
  EXPECT_TRUE(topology::memory_limit(folder()).set_by_cgroup);
}

}  // namespace
}  // namespace rondo::test
