// Causes that take a kernel and a processor of the test's own, which the emulated machine of the verbs tests has.

#include "tests/scenarios/verbs/verbs_bed.hpp"

namespace rondo::test {
namespace {

using EmulatedNode = VerbsBed;

TEST_F(EmulatedNode, OutOfMemoryKillerIsNamedAndNoOtherKillIsTakenForIt) {
  const Outcome outcome = run_in_bed(0, R"sh(
    exec 2>&1
    rondo run -n 3 probe hoard 1 470
    rondo run -n 3 probe raise 1 9

    mount -t cgroup2 none /sys/fs/cgroup && cd /sys/fs/cgroup
    echo +memory > cgroup.subtree_control
    mkdir job && echo 100M > job/memory.max && echo $$ > job/cgroup.procs
    rondo run -n 3 sh -c 'probe hoard 2 200; exit $?'
    echo $?)sh",
                                     "BED_MEGABYTES=512");
  EXPECT_THAT(
      outcome.out,
      AllOf(ContainsRegex("rank 1 [^\n]* was killed by the out-of-memory killer in step 212, during \"deposit\": "
                          "it had grown to [234][0-9][0-9].[0-9] MiB"),
            ContainsRegex("rank 1 [^\n]* died of SIGKILL"),
            ContainsRegex("rank 2 [^\n]* was killed by the out-of-memory killer"), testing::EndsWith("\n137\n")));
}

TEST_F(EmulatedNode, KernelThatNeverOvercommitsRefusesARegionWhenItIsAllocated) {
  const Outcome outcome = run_in_bed(0, R"sh(
    exec 2>&1
    echo 300000 > /proc/sys/vm/overcommit_kbytes; echo 2 > /proc/sys/vm/overcommit_memory
    rondo run -n 4 transfer_probe allocating 10
    rondo run -n 4 transfer_probe allocating 90)sh",
                                     "BED_MEGABYTES=512");
  EXPECT_THAT(outcome.out, AllOf(StartsWith("allocating done"), HasSubstr("cannot allocate 94371840 bytes on")));
}

TEST_F(EmulatedNode, ProgramBuiltForANewerProcessorIsNamedByALauncherThatStillRuns) {
  const Outcome outcome = run_in_bed(0, "rondo run -n 2 cpi && rondo run -n 2 probe use-avx", "BED_CPU=Nehalem");
  EXPECT_EQ(outcome.status, 132);
  EXPECT_THAT(outcome.err, ContainsRegex("died of SIGILL in step 212.*: an illegal instruction.*Nehalem.*RONDO_ARCH"));
}

}  // namespace
}  // namespace rondo::test
