#include "tests/launch/job_test.hpp"
#include "topology/machine/hardware.hpp"

namespace rondo::test {
namespace {

using Launch = JobTest;

TEST_F(Launch, TellsEachRankWhoItIs) {
  const Outcome job = run("rondo run -n 3 sh -c 'echo $RONDO_RANK $RONDO_SIZE $RONDO_LOCAL_RANK'");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("0 3 0", "1 3 1", "2 3 2"));
  EXPECT_EQ(job.err, "");
}

TEST_F(Launch, JoinsRanksIntoOneJob) {
  const Outcome job = run("rondo run -n 2 --cores-per-rank 3 probe");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(lines_of(job.out),
              UnorderedElementsAre("0 of 2, local 0 of 2, 3 cores", "1 of 2, local 1 of 2, 3 cores"));
}

TEST_F(Launch, StartsOneRankPerCoreByDefault) {
  EXPECT_EQ(lines_of(run("rondo run echo here").out).size(), topology::Hardware().machine().slots());
}

TEST_F(Launch, IsNotNeededForAJobOfOneRank) {
  const Outcome job = run("probe");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_EQ(job.out, fmt::format("0 of 1, local 0 of 1, {} cores\n", topology::Hardware().machine().slots()));
}

TEST_F(Launch, LeavesAProgramThatARankStartsOutOfTheJob) {
  EXPECT_THAT(run("rondo run -n 2 probe system 1 probe").out, StartsWith("0 of 1,"));
}

TEST_F(Launch, PassesArgumentsOnAsTheyAre) {
  const Outcome job = run(R"(rondo run -n 1 printf '[%s]' -n --timeout 'a  b' '' '$HOME' -- '"')");
  EXPECT_EQ(job.out, R"([-n][--timeout][a  b][][$HOME][--]["])") << job;
}

TEST_F(Launch, LooksForAProgramBesideItselfFirst) {
  const Outcome job = run(R"(
    mkdir beside path; cp $(which rondo) beside
    for place in beside path; do printf '#!/bin/sh\necho %s\n' $place > $place/app; chmod +x $place/app; done
    PATH=$PWD/path:$PATH
    beside/rondo run -n 1 app; rondo run -n 1 app)");
  EXPECT_EQ(job.out, "beside\npath\n") << job;
}

TEST_F(Launch, SaysOnceThatAProgramCannotBeRun) {
  const Outcome missing = run("rondo run -n 3 nonesuch");
  EXPECT_EQ(missing.status, 2);
  EXPECT_THAT(missing.err, HasSubstr("no program or deck nonesuch"));

  const Outcome broken = run("echo '#!/no/interpreter' > app; chmod +x app; rondo run -n 3 ./app");
  EXPECT_EQ(broken.status, 2);
  EXPECT_EQ(count_of("cannot run ./app", broken.err), 1) << broken;
}

TEST_F(Launch, GivesStandardInputToRankZeroAlone) {
  const Outcome job = run("echo hello | rondo run -n 3 sh -c 'echo $RONDO_RANK:$(cat)'");
  EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("0:hello", "1:", "2:"));
}

TEST_F(Launch, CarriesBinaryDataThroughUnchanged) {
  const Outcome job = run("(head -c 6M /dev/zero; head -c 6M /dev/urandom) > in; rondo run -n 2 cat < in | cmp - in");
  EXPECT_EQ(job.status, 0) << job;
}

TEST_F(Launch, EndsWhateverBecomesOfItsInput) {
  EXPECT_EQ(run("yes | rondo run -n 2 true").status, 0);
  EXPECT_EQ(run("rondo run -n 2 sh -c 'cat; echo done' <&-").out, "done\ndone\n");
}

TEST_F(Launch, TagsLinesAndKeepsTheStreamsApart) {
  const Outcome job = run("rondo run -n 2 --tag-output sh -c 'echo out; printf err >&2'");
  EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("[0] out", "[1] out"));
  EXPECT_THAT(lines_of(job.err), UnorderedElementsAre("[0] err", "[1] err"));
}

TEST_F(Launch, FailsWhenItsOutputCannotBeWritten) {
  const Outcome job = run("rondo run -n 1 echo result > /dev/full");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, HasSubstr("No space left"));
}

TEST_F(Launch, ShowsProgressOnStandardError) {
  EXPECT_THAT(run("rondo run -n 2 probe progress 0").err, StartsWith("step 0\n"));
  EXPECT_THAT(run("probe progress").err, StartsWith("step 0\n"));
}

TEST_F(Launch, EndsWhatRanksLeaveInTheBackground) {
  run("timeout 60 sh -c 'until [ -e go ]; do sleep 0.01; done' &");
  ASSERT_THAT(survivors(), Not(IsEmpty())) << "a process left behind would go unseen";
  run("touch go");

  EXPECT_EQ(run("rondo run -n 2 sh -c 'sleep 60 & setsid sleep 60 &'").status, 0);
  EXPECT_LT(elapsed, promptly);
  EXPECT_THAT(survivors(), IsEmpty());
}

TEST_F(Launch, TellsWaitingRanksHowBusyTheNodeIsNow) {
  const Outcome job = run(R"(
    HWLOC_SYNTHETIC='core:2 pu:3' rondo run -n 3 sh -c '
      [ $RONDO_RANK = 0 ] && exec probe watch-load
      until [ -e go$RONDO_RANK ]; do sleep 0.01; done' > out &
    for rank in 1 2; do await $rank . out; touch go$rank; done
    wait $!)");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(lines_of(read("out")), ElementsAre("3 ranks, 6 CPUs", "2 ranks, 6 CPUs", "1 ranks, 6 CPUs"));
}

TEST_F(Launch, CpiPrintsPiAndTheHostOfEachRank) {
  const std::string host = lines_of(run("hostname").out).at(0);
  EXPECT_THAT(lines_of(run("rondo run -n 3 cpi").out),
              UnorderedElementsAre("rank 0 of 3 is on " + host, "rank 1 of 3 is on " + host,
                                   "rank 2 of 3 is on " + host, "pi is approximately 3.141592653590"));
}

TEST_F(Launch, BenchPrintsTheLinesOfTheMpiProbe) {
  const Outcome outcome = run(R"sh(
    { rondo bench pair; rondo bench crowd -n 3; } | sed -E 's/ [0-9]+\.[0-9]{3} / /' > ours
    sed -nE '/^int main/,$ s/.*report\("([^"]*)".*"([^"]*)"\);/\1 \2/p' "$SOURCE/bench/mpi_probe.c" | diff - ours)sh");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(lines_of(read("ours")).size(), 9);
}

using Signals = JobTest;

TEST_F(Signals, ThatEndTheJobReachRanksAndSetTheStatus) {
  write("app", "trap 'echo caught; exit' INT TERM HUP; echo ready; for i in $(seq 600); do sleep 0.1; done");
  for (const auto& [name, status] : {std::pair("INT", 130), {"TERM", 143}, {"HUP", 129}}) {
    const Outcome job =
        run(fmt::format(": > out; env --default-signal rondo run -n 2 --grace 60 sh app > out & await 2 ready out; "
                        "kill -{} $!; wait $!",
                        name));
    EXPECT_EQ(job.status, status);
    EXPECT_EQ(count_of("caught", read("out")), 2) << name;
    EXPECT_THAT(job.err, HasSubstr(fmt::format("rondo: the job was stopped by SIG{}\n", name)));
  }
}

TEST_F(Signals, ForTheProgramArePassedOnAndEndNothing) {
  write("app", "trap 'echo caught; exit 0' USR1; echo ready; for i in $(seq 600); do sleep 0.1 & wait; done");
  const Outcome job = run("rondo run -n 2 sh app > out & await 2 ready out; kill -USR1 $!; wait $!");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_EQ(count_of("caught", read("out")), 2);
}

TEST_F(Signals, OfLsfEndAProgramWithoutCheckpointsAndNeverLeadToARetry) {
  write("app", "echo $$ >>pids; exec sleep 60");
  for (const auto& [kill, status] :
       {std::pair("-USR2 $!", 140), {"-USR2 $(head -1 pids)", 140}, {"-INT $(head -1 pids)", 130}}) {
    const Outcome job = run(
        fmt::format(": >pids; LSB_JOBID=1 rondo run -n 2 --retries 1 sh app & await 2 . pids; kill {}; wait $!", kill));
    EXPECT_EQ(job.status, status) << kill << job;
    EXPECT_THAT(job.err, Not(HasSubstr("retry"))) << kill;
  }
}

TEST_F(Signals, OfLsfLeaveTheGraceThoughTheyComeToEveryProcess) {
  write("app",
        R"sh(trap 'trap "" INT; sleep 0.5; echo tidied; exit' INT; echo $PPID >agent; while :; do sleep 0.05; done)sh");
  const Outcome job =
      run("LSB_JOBID=1 rondo run -n 1 --grace 60 sh app & await 1 . agent; kill -INT $(<agent) $!; wait $!");
  EXPECT_EQ(job.status, 130);
  EXPECT_EQ(job.out, "tidied\n") << job;
}

TEST_F(Signals, SuspendAndResumeTheWholeJob) {
  const Outcome job = run(R"sh(
    rondo run -n 1 sh -c 'echo $$; exec sleep 60' > pid & await 1 . pid
    for step in TSTP:stopped CONT:sleeping; do
      kill -${step%:*} $!
      for process in $! $(< pid); do await 1 ${step#*:} /proc/$process/status; done
    done
    kill $!; wait $!)sh");
  EXPECT_EQ(job.status, 143) << job;
  EXPECT_LT(elapsed, promptly);
}

TEST_F(Signals, ThatNohupIgnoresStayIgnored) {
  const Outcome job =
      run("nohup rondo run -n 1 sh -c 'echo ready; sleep 0.5' > out & await 1 ready out; kill -HUP $!; wait $!");
  EXPECT_EQ(job.status, 0) << job;
}

TEST_F(Signals, OfASecondCtrlCCutTheGraceShort) {
  write("app", "trap 'echo caught' INT; echo ready; for i in $(seq 60); do sleep 1; done");
  const Outcome job = run(
      "rondo run -n 1 --grace 60 sh app > out & for word in ready caught; do await 1 $word out; kill -INT $!; done; "
      "wait $!");
  EXPECT_EQ(job.status, 130);
  EXPECT_LT(elapsed, promptly);
}

using Timeout = JobTest;

TEST_F(Timeout, EndsRanksThatIgnoreSigterm) {
  const Outcome job = run(R"(rondo run -n 2 --timeout 0.3 --grace 0.1 sh -c 'trap "" TERM; sleep 60')");
  EXPECT_EQ(job.status, 124);
  EXPECT_THAT(job.err, HasSubstr("timeout of 0.3 s"));
  EXPECT_LT(elapsed, promptly);
}

TEST_F(Timeout, HoldsWhileNobodyReadsTheOutput) {
  const Outcome job = run("mkfifo stalled; exec 3<> stalled; rondo run -n 2 --timeout 0.5 --grace 0.1 yes > stalled");
  EXPECT_EQ(job.status, 124);
  EXPECT_LT(elapsed, promptly);
}

}  // namespace
}  // namespace rondo::test
