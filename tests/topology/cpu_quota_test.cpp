#include <gtest/gtest.h>

#include "tests/support/shell.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::test {
namespace {

class CpuQuota : public testing::Test, public Shell {
 protected:
  std::optional<double> quota() const { return topology::cpu_quota(folder()); }
};

TEST_F(CpuQuota, IsAbsentWithoutCgroups) { EXPECT_EQ(quota(), std::nullopt); }

TEST_F(CpuQuota, IsAbsentWhereNoGroupSetsOne) {
  write("proc/self/cgroup", "1:cpu:/job\n0::/job\n");
  write("sys/fs/cgroup/job/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(CpuQuota, IsTheLeastOfAllAncestorsInV2) {
  write("proc/self/cgroup", "0::/slice/job/step\n");
  write("sys/fs/cgroup/slice/cpu.max", "800000 100000\n");
  write("sys/fs/cgroup/slice/job/cpu.max", "75000 50000\n");
  write("sys/fs/cgroup/slice/job/step/cpu.max", "400000 100000\n");
  EXPECT_EQ(quota(), 1.5);
}

TEST_F(CpuQuota, ComesFromTheCpuControllerAloneInV1) {
  write("proc/self/cgroup", "3:cpuset:/job\n2:cpu,cpuacct:/job\n");
  write("sys/fs/cgroup/cpuset/job/cpu.cfs_quota_us", "10000\n");
  write("sys/fs/cgroup/cpuset/job/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n");
  write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota(), 2);
}

TEST_F(CpuQuota, IsFoundInAContainerThatMountsItsOwnGroupAsTheTop) {
  write("proc/self/cgroup", "0::/docker/4f2a\n");
  write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  EXPECT_EQ(quota(), 0.5);
}

}  // namespace
}  // namespace rondo::test
