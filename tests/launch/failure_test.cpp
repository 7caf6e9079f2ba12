#include <algorithm>

#include "tests/launch/job_test.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::test {
namespace {

class Failures : public JobTest {
 protected:
  std::string frame_of_the_crash() const {
    const std::string line = run("grep -n 'the line of the crash' $SOURCE/tests/launch/probe.cpp | cut -d: -f1").out;
    return fmt::format("\n  at write_through (tests/launch/probe.cpp:{})\n", std::stoi(line));
  }
};

TEST_F(Failures, NameRankHostPidCauseStepAndPhase) {
  const Outcome job = run("rondo run -n 4 sh -c '[ $RONDO_RANK = 2 ] && echo $$; exec probe raise 2 9'");
  EXPECT_EQ(job.status, 137);
  EXPECT_EQ(job.err, fmt::format("rondo: rank 2 on {} (pid {}) died of SIGKILL in step 212, during \"deposit\"\n"
                                 "  3 other ranks were stopped.\n",
                                 topology::host_name(), std::stoi(job.out)));
}

TEST_F(Failures, OfAScriptLeaveTheRegionsOfItsProgramWhole) {
  const Outcome job = run(R"(
    rondo run -n 2 --grace 30 sh -c 'probe outlive-script; true' >log & await 2 whole log; kill $!; wait $!; cat log)");
  EXPECT_EQ(job.out, "whole\nwhole\nwhole\nwhole\n") << job;
}

TEST_F(Failures, OfACrashComeWithFileAndLine) {
  for (const char* command :
       {"rondo run -n 3 probe crash 1", "rondo run -n 3 probe crash", "rondo run -n 2 probe crash-in-thread 1",
        "rondo run -n 2 sh -c 'probe crash 1; true'", "probe crash"}) {
    const Outcome job = run(command);
    EXPECT_EQ(job.status, 139) << command;
    EXPECT_EQ(count_of("died of SIGSEGV in step 212, during \"deposit\"" + frame_of_the_crash(), job.err), 1) << job;
  }
}

TEST_F(Failures, OfACrashKeepTheirLinesIfTheProgramHasBeenReplaced) {
  const Outcome job =
      run(R"sh(cp "$(command -v probe)" old; exec 7<old; rm old; rondo run -n 1 /proc/$$/fd/7 crash)sh");
  EXPECT_THAT(job.err, HasSubstr(frame_of_the_crash())) << job;
}

TEST_F(Failures, OfAStrippedProgramGiveOffsetsThatLeadToTheLines) {
  const Outcome job = run(R"sh(
    strip -o stripped "$(command -v probe)"
    offset=$(rondo run -n 1 ./stripped crash 2>&1 | sed -nE '2s/^  at .*stripped\+(0x[0-9a-f]+)\)$/\1/p')
    addr2line --basenames --exe "$(command -v probe)" "${offset:-0}")sh");
  EXPECT_THAT(frame_of_the_crash(), HasSubstr("/" + job.out.substr(0, job.out.find_first_of(" \n")) + ")")) << job;
}

TEST_F(Failures, OfAStackOverflowComeWithAShortTrace) {
  const Outcome job = run("ulimit -s 2048; rondo run -n 2 probe overflow 1");
  EXPECT_EQ(job.status, 139);
  EXPECT_THAT(job.err, HasSubstr("died of SIGSEGV (stack overflow) in step 212"));
  EXPECT_THAT(job.err, ContainsRegex(R"(at recurse_for_ever \(tests/launch/probe.cpp:[0-9]+\) and [0-9]+ more calls)"));
  EXPECT_THAT(job.err, HasSubstr("at main ("));
}

TEST_F(Failures, ThrownOnEveryRankAreShownOnce) {
  for (const char* command : {"rondo run -n 6 probe throw", "probe throw"}) {
    const Outcome job = run(command);
    EXPECT_EQ(job.status, 1);
    EXPECT_EQ(
        count_of(
            "failed in step 212, during \"deposit\": an uncaught exception, std::runtime_error: the solver diverged\n",
            job.err),
        1)
        << job;
  }
}

TEST_F(Failures, ThrownInAThreadNameTheException) {
  const Outcome job = run("rondo run -n 2 probe throw-in-thread 1");
  EXPECT_EQ(job.status, 134);
  EXPECT_THAT(job.err,
              ContainsRegex("^rondo: rank 1 .*: an uncaught exception, std::out_of_range: no such species\n  at "));
}

TEST_F(Failures, OfAnIllegalInstructionSayHowToBuildForAnOlderNode) {
  const Outcome job = run("rondo run -n 2 probe raise 1 4");
  EXPECT_EQ(job.status, 132);
  EXPECT_THAT(job.err, ContainsRegex("died of SIGILL in step 212, .*: an illegal instruction.*RONDO_ARCH"));
}

TEST_F(Failures, InTheInputBlameNoRankAndGiveStatusTwo) {
  for (const char* command : {"rondo run -n 6 probe refuse", "probe refuse"}) {
    const Outcome job = run(command);
    EXPECT_EQ(job.status, 2);
    EXPECT_EQ(job.err, "rondo: beam.inp:3: no such face\n");
  }
}

TEST_F(Failures, OfPlainProgramsAreDecidedByTheFirstStatus) {
  const Outcome job =
      run("rondo run -n 3 sh -c 'case $RONDO_RANK in 0) exit 0;; 1) sleep 60;; 2) sleep 0.2; exit 7;; esac'");
  EXPECT_EQ(job.status, 7);
  EXPECT_THAT(job.err, MatchesRegex("rondo: rank 2 on .* exited with status 7\n.*"));
  EXPECT_LT(elapsed, promptly);
}

TEST_F(Failures, IncludeAStatusAfterFinalising) { EXPECT_EQ(run("rondo run -n 2 sh -c 'probe; exit 5'").status, 5); }

TEST_F(Failures, IncludeASecondProgramInOneRank) {
  const Outcome job = run("rondo run -n 2 sh -c 'probe; probe'");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, HasSubstr("started a second Rondo program"));
}

TEST_F(Failures, ExplainAScriptThatClosesTheLink) {
  const Outcome job = run(R"(rondo run -n 1 bash -c 'eval "exec ${RONDO_AGENT% *}>&-"; probe')");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, HasSubstr("must leave them open"));
}

TEST_F(Failures, IncludeAProgramOfAnotherVersion) {
  // A VersionInfo as it is in every version: length, kind 0, the version, an empty host and a pid.
  write("app", R"(printf '\22\0\0\0\0\5\0\0\0%s\0\0\0\0\1\0\0\0' 0.0.1 >&${RONDO_AGENT% *}; sleep 60)");
  const Outcome job = run("rondo run -n 1 bash app");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, HasSubstr("was built with Rondo 0.0.1: the launcher is " RONDO_VERSION));
}

TEST_F(Failures, IncludeTheDeathOfTheAgent) {
  const Outcome job =
      run("rondo run -n 2 sh -c 'probe hang; true' > out & await 2 hanging out; kill -KILL $(pgrep -P $!); wait $!");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, HasSubstr("the agent on " + topology::host_name() + " died"));
}

}  // namespace
}  // namespace rondo::test
