// The cores and devices that a job's ranks get.

#include "tests/launch/job_test.hpp"
#include "tests/topology/synthetic.hpp"

namespace rondo::test {
namespace {

using Resources = JobTest;

TEST_F(Resources, DevicesAreDealtToAllRanksOfTheHost) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  write("machine.xml", machine_with_devices({"23", "", "01", ""}));
  const Outcome job =
      run_isolated("HWLOC_XMLFILE=machine.xml rondo run -n 4 --map-by package --bind-to core probe device");
  EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("rank 0 has 2", "rank 1 has 0", "rank 2 has 3", "rank 3 has 1"))
      << job;
}

TEST_F(Resources, SpawnedRanksGetTheDevicesThatAreLeft) {
  const Outcome job = run("HWLOC_SYNTHETIC=pu:4 rondo run -n 2 --bind-to none probe device all spawn");
  EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("rank 0 has 0", "rank 1 has 1", "child 0 has 2", "child 1 has 3"))
      << job;
}

TEST_F(Resources, HwlocLoadsNoGraphicsPluginAndCallsNoDisplay) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  // The listener has the port of display :0, and never answers.
  const Outcome job = run_isolated(R"sh(
    ip link set lo up; mount -t tmpfs none /tmp/.X11-unix 2>/dev/null
    timeout 60 socat -d -d -u TCP-LISTEN:6000,bind=127.0.0.1 /dev/null 2>calls & await 1 listening calls
    LD_DEBUG=files HWLOC_PLUGINS_BLACKLIST=hwloc_other rondo run -n 1 --timeout 10 probe device
    kill $!)sh");
  EXPECT_EQ(job.out, "rank 0 has 0\n");
  EXPECT_THAT(read("calls"), AllOf(HasSubstr("listening"), Not(HasSubstr("accepting"))));
  EXPECT_THAT(job.err, HasSubstr("libhwloc"));
  EXPECT_EQ(count_of("hwloc_gl", job.err) + count_of("hwloc_opencl", job.err), 0);
}

/// Jobs on a host of 16 cores, where no other test's reservations are seen.
class SharedHost : public JobTest {
 protected:
  void SetUp() override {
    if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  }

  Outcome run_in_job(std::string_view variables, std::string_view script) const {
    return run_isolated(fmt::format(R"sh(
      unset ${{!OMP_@}}; export HWLOC_SYNTHETIC='core:16 pu:1' {}
      threads='echo $OMP_NUM_THREADS $OMP_PROC_BIND'
      {})sh",
                                    variables, script));
  }

  static std::string in_lsf(int cores) { return fmt::format("LSB_JOBID=1 LSB_MCPU_HOSTS='localhost {}'", cores); }
};

TEST_F(SharedHost, GivesRanksOnlyTheJobsCoresAndBindsNone) {
  const Outcome job = run_in_job(in_lsf(6), R"sh(rondo run -n 2 sh -c "$threads")sh");
  EXPECT_EQ(job.out, "3 false\n3 false\n");
  EXPECT_THAT(job.err, MatchesRegex("rondo: the job has 6 of the 16 cores of [^\n]* no rank is bound\n"));
  const Outcome told = run_in_job(in_lsf(2), R"sh(rondo run --bind-to core sh -c "$threads")sh");
  EXPECT_EQ(told.out, "1 false\n1 false\n");
  EXPECT_THAT(told.err, MatchesRegex("rondo: the job has 2 of the 16 cores[^\n]*; --bind-to is ignored\n"));
  EXPECT_THAT(lines_of(run_in_job(in_lsf(6), "rondo plan -n 1").out),
              ElementsAre(HasSubstr("shared with other jobs, 6 cores for this one"), HasSubstr("threads"),
                          MatchesRegex(" +0 .* 6 .* unbound")));
}

TEST_F(SharedHost, IsBoundAsUsualIfTheJobHasAllOfIt) {
  EXPECT_EQ(run_in_job(in_lsf(16), R"sh(rondo run -n 2 sh -c "$threads")sh").out, "8 close\n8 close\n");
}

TEST_F(SharedHost, LeavesRealAffinityAlone) {
  if (topology::Hardware().machine().cores.size() < 2) GTEST_SKIP() << "needs two cores";
  const Outcome job = run_in_job(in_lsf(1), R"sh(unset HWLOC_SYNTHETIC; RONDO_RANK=0 sh -c "$cpus"
                                                 rondo run --bind-to core sh -c "$cpus")sh");
  const std::vector<std::string> lines = lines_of(job.out);
  ASSERT_EQ(lines.size(), 2) << job;
  EXPECT_EQ(lines[1], lines[0]);
}

TEST_F(SharedHost, LeavesSpawnedRanksWhatTheirParentsDoNotUse) {
  const Outcome job = run_in_job(in_lsf(6), "rondo run -n 2 probe spawn-probe");
  EXPECT_EQ(job.out, "0 of 1, local 0 of 1, 1 cores\n") << job;
}

TEST_F(SharedHost, LimitsAProgramThatRunsAlone) {
  for (const std::string& job :
       {in_lsf(3), std::string("PBS_NODEFILE=/dev/null NCPUS=3"), std::string("SGE_JOB_SPOOL_DIR=/ NSLOTS=3"),
        std::string("LSB_MCPU_HOSTS='old 1' PBS_JOBID=1 PBS_NODEFILE=ended NCPUS=2 SGE_JOB_SPOOL_DIR=/ NSLOTS=3")})
    EXPECT_EQ(run_in_job(job, "probe").out, "0 of 1, local 0 of 1, 3 cores\n") << job;
}

TEST_F(SharedHost, IsNotAssumedFromTheVariablesThatASlurmJobHasInherited) {
  EXPECT_EQ(run_in_job(in_lsf(3) + " SLURM_JOB_NODELIST=localhost SLURM_SUBMIT_HOST=localhost", "probe").out,
            "0 of 1, local 0 of 1, 16 cores\n");
}

TEST_F(SharedHost, IsNotAssumedInAnExclusiveJob) {
  write("nodes", "localhost\n");
  write("bjobs",
        "#!/bin/sh\necho 'Thu Dec 31 12:00:00: Submitted from host <a>, CWD <$HOME>, Exclusive Exe'\necho '          "
        "cution, 1 Task(s);'");
  write("qstat", "#!/bin/sh\nprintf 'Job Id: 1\\n    exec_host = localhost/0\\n    %s\\n' \"$ATTRIBUTE\"");
  const auto run_with = [&](const std::string& variables) {
    return run_in_job(variables, R"sh(chmod +x bjobs qstat; PATH=$PWD:$PATH; rondo run sh -c "$threads" 2>&1; probe)sh")
        .out;
  };
  const std::string pbs = "PBS_JOBID=1 PBS_NODEFILE=$PWD/nodes NCPUS=1 ATTRIBUTE=";
  for (const std::string& job :
       {in_lsf(1), pbs + "'Resource_List.place = scatter:excl'", pbs + "'Resource_List.place = exclhost'",
        pbs + "'node_exclusive = True' PBS_NUM_PPN=1"})
    EXPECT_EQ(run_with(job), "16 close\n0 of 1, local 0 of 1, 16 cores\n") << job;
  EXPECT_THAT(lines_of(run_with(pbs + "'Resource_List.place = scatter:shared'")),
              UnorderedElementsAre(HasSubstr("1 of the 16 cores"), "1 false", "0 of 1, local 0 of 1, 1 cores"));
}

TEST_F(SharedHost, FitsRanksOfSeveralCoresIntoThoseOfPbs) {
  write("nodes", "localhost\nlocalhost\nlocalhost\nlocalhost\n");
  write("qstat", "#!/bin/sh\nprintf 'Job Id: 1\\n    exec_host = localhost/0*8\\n'");
  const std::string pbs = "PBS_JOBID=1 PBS_NODEFILE=$PWD/nodes PATH=$PWD:$PATH";
  const std::string script = R"sh(chmod +x qstat; rondo run --cores-per-rank 4 sh -c "$threads")sh";
  EXPECT_EQ(run_in_job(pbs + " PBS_NUM_PPN=4", script).out, "4 false\n");
  EXPECT_EQ(run_in_job(pbs, script).out, "4 false\n4 false\n");
  EXPECT_THAT(run_in_job(pbs, "rondo run --cores-per-rank 9 true").err, HasSubstr("oversubscribes it with 9 threads"));
}

TEST_F(SharedHost, IsOversubscribedByMoreRanksPerHostThanItHasSlots) {
  EXPECT_THAT(run_in_job(in_lsf(2), "rondo run -ppn 3 true").err,
              HasSubstr("3 ranks are more than the hosts have slots"));
  EXPECT_THAT(run_in_job(in_lsf(2), "rondo plan -ppn 3").out, HasSubstr("3 of 2 slots, oversubscribed"));
  EXPECT_THAT(run_in_job(in_lsf(2), "rondo run -ppn 2 true").err, Not(HasSubstr("slots")));
}

TEST_F(SharedHost, TakesTheThreadCountOfPbsForNobodysChoice) {
  // This is what `select=1:ncpus=8` gives, with no server to ask.
  const Outcome job = run_in_job("PBS_JOBID=1 PBS_NODEFILE=$PWD/nodes NCPUS=8 OMP_NUM_THREADS=8", R"sh(
    echo localhost >nodes
    rondo run -ppn 2 sh -c "$threads"
    OMP_NUM_THREADS=3 rondo run sh -c "$threads"
    rondo run -n 2 -x OMP_NUM_THREADS sh -c "$threads")sh");
  EXPECT_THAT(lines_of(job.out), ElementsAre("4 false", "4 false", "3 false", "8 false", "8 false")) << job;
}

}  // namespace
}  // namespace rondo::test
