#include "topology/cgroups.hpp"

#include <gtest/gtest.h>

#include "tests/support/shell.hpp"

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

}  // namespace
}  // namespace rondo::test
