// A job on one node that is short of something, or must share it.

#include <linux/mempolicy.h>
#include <sys/syscall.h>

#include "tests/launch/job_test.hpp"
#include "tests/topology/synthetic.hpp"

namespace rondo::test {
namespace {

using OneNodeLimits = JobTest;

TEST_F(OneNodeLimits, RunsWithDevShmTinyReadOnlyOrAbsent) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  for (const char* set_up :
       {"mount -t tmpfs -o size=1M none /dev/shm", "mount -t tmpfs -o ro none /dev/shm",
        "mkdir dev && touch dev/null && mount --bind /dev/null dev/null && mount --rbind dev /dev"}) {
    const Outcome job = run_isolated(fmt::format("{} && rondo run -n 8 probe exchange", set_up));
    EXPECT_EQ(job.status, 0) << set_up << "\n" << job;
  }
}

TEST_F(OneNodeLimits, SoftLimitOnDescriptorsIsRaised) {
  const Outcome job = run("ulimit -Sn 64; rondo run -n 40 probe");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_EQ(lines_of(job.out).size(), 40);
}

TEST_F(OneNodeLimits, HardLimitOnDescriptorsIsNamedWithANeedThatSuffices) {
  const Outcome refused = run("ulimit -n 64; rondo run -n 40 probe");
  EXPECT_EQ(refused.status, 2);
  EXPECT_EQ(refused.out, "");
  ASSERT_THAT(refused.err, ContainsRegex("need [0-9]+ file descriptors, and the hard limit on open files is 64"));

  const int need = std::stoi(refused.err.substr(refused.err.find(" need ") + 6));
  const Outcome job = run(fmt::format("ulimit -n {}; rondo run -n 40 probe", need));
  EXPECT_EQ(job.status, 0) << job;
}

/// Jobs are confined to CPUs 0 and 1, which hwloc is told to see as the machine under test, and really bind there.
class OneNodeCores : public JobTest {
 protected:
  void SetUp() override {
    if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
    if (run("taskset -c 0 true && taskset -c 1 true").status != 0)
      GTEST_SKIP() << "CPUs 0 and 1 are not both available";
    if (topology::Hardware().machine().quota.value_or(2) < 2) GTEST_SKIP() << "the CPU quota is below two cores";
  }

  std::vector<std::string> output_on(std::string_view machine, std::string_view script) const {
    const Outcome outcome = run_isolated(fmt::format(
        "unset ${{!OMP_*}}; taskset -pc 0,1 $$ > /dev/null; export HWLOC_THISSYSTEM=1 {}\n{}", machine, script));
    EXPECT_EQ(outcome.err, "");
    return lines_of(outcome.out);
  }

  static constexpr std::string_view two_cores = "HWLOC_SYNTHETIC='core:2 pu:1'";
};

TEST_F(OneNodeCores, TwoIndependentJobsDoNotPinToTheSameCores) {
  const auto lines = output_on(two_cores, R"sh(
    for job in 1 2 3; do
      rondo run -n 1 --bind-to core sh -c "$cpus; exec sleep 60" > $job 2> /dev/null &
      await 1 . $job
    done
    kill $(jobs -p); wait
    cat 1 2 3
    rondo run -n 1 --bind-to core sh -c "$cpus")sh");
  // The third finds no free core and floats. The fourth starts after all have ended.
  EXPECT_THAT(lines, ElementsAre("0 0", "0 1", "0 0-1", "0 0"));
}

TEST_F(OneNodeCores, OneRankWithOpenMpThreadsGetsItsWholeShare) {
  EXPECT_THAT(output_on(two_cores, "rondo run -n 1 openmp_probe"), UnorderedElementsAre("0", "1"));
  // The user's own settings hold, and do not pin the launcher, which has an OpenMP runtime loaded too.
  EXPECT_THAT(output_on(two_cores, "OMP_PROC_BIND=spread OMP_PLACES=threads rondo run -n 1 openmp_probe"),
              UnorderedElementsAre("0", "1"));
  EXPECT_THAT(output_on(two_cores, "OMP_PROC_BIND=false OMP_NUM_THREADS=3 rondo run -n 1 openmp_probe"),
              ElementsAre("0,1", "0,1", "0,1"));
}

TEST_F(OneNodeCores, RanksAreBoundUnlessOversubscribed) {
  EXPECT_THAT(output_on(two_cores, R"(rondo run sh -c "$cpus")"), UnorderedElementsAre("0 0", "1 1"));
  EXPECT_THAT(output_on(two_cores, "rondo run -n 3 openmp_probe"), ElementsAre("0,1", "0,1", "0,1"));
}

// A cpuset reaches a process as taskset does: the kernel narrows its affinity mask.
TEST_F(OneNodeCores, UnderTasksetOrACpusetBindsInsideWhatItInherited) {
  EXPECT_THAT(output_on(two_cores, R"(taskset -c 1 rondo run sh -c "$cpus")"), ElementsAre("0 1"));
  EXPECT_THAT(output_on(two_cores, R"(taskset -c 1 rondo run -n 2 sh -c "$cpus")"), UnorderedElementsAre("0 1", "1 1"));
}

TEST_F(OneNodeCores, OneAllowedHardwareThreadOfACoreIsAllThatItUses) {
  constexpr std::string_view one_core = "HWLOC_SYNTHETIC='core:1 pu:2'";
  EXPECT_THAT(output_on(one_core, "rondo run openmp_probe"), ElementsAre("0,1"));
  EXPECT_THAT(output_on(one_core, "taskset -c 1 rondo run --bind-to core openmp_probe"), ElementsAre("1"));
}

TEST_F(OneNodeCores, RankInOneNumaDomainPrefersItsMemory) {
  if (syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0) != 0) GTEST_SKIP() << "memory policies are not available";
  constexpr std::string_view two_domains = "HWLOC_SYNTHETIC='package:2 [numa] core:1 pu:1'";
  const auto policy_with = [&](std::string_view options) {
    return output_on(two_domains, fmt::format("rondo run -n 1 {} head -1 /proc/self/numa_maps", options));
  };
  EXPECT_THAT(policy_with("--bind-to core"), ElementsAre(ContainsRegex(" prefer.*:0 ")));
  EXPECT_THAT(policy_with("--bind-to share"), ElementsAre(HasSubstr(" default ")));
}

TEST_F(OneNodeCores, FastCoresAreFilledFirst) {
  write_hybrid_machine(folder() / "hybrid.xml", "core:2 pu:1", "1");
  constexpr std::string_view hybrid = "HWLOC_XMLFILE=hybrid.xml";
  EXPECT_THAT(output_on(hybrid, R"(rondo run -n 1 --bind-to core sh -c "$cpus")"), ElementsAre("0 1"));
  EXPECT_THAT(output_on(hybrid, R"(rondo run -n 2 sh -c "$cpus")"), UnorderedElementsAre("0 1", "1 0"));
  EXPECT_THAT(output_on(hybrid, "OMP_NUM_THREADS=1 rondo run -n 1 openmp_probe"), ElementsAre("1"));
}

}  // namespace
}  // namespace rondo::test
