// What makes a run write a checkpoint or stop, and what keeps it from writing.

#include "tests/app_api/storage/stored_run.hpp"

namespace rondo::test {
namespace {

class Stopping : public StoredRun {
 protected:
  /// Starts the job, has `action` done while its ranks are inside step 5, and lets them go on after `seconds`.
  static std::string in_step_5(std::string_view start, int ranks, std::string_view action, double seconds = 0.5) {
    return fmt::format("{} state.inp output.pause_at=5 >log & await {} paused log; {}; sleep {}; touch go; wait $!",
                       start, ranks, action, seconds);
  }
};

TEST_F(Stopping, Sigusr1WritesACheckpointAndTheRunGoesOn) {
  succeeds(in_step_5("rondo run -n 3", 3, "kill -USR1 $!"));
  EXPECT_THAT(read("log"), HasSubstr("Wrote the checkpoint state.out/checkpoints/step_00000005.h5"));
  EXPECT_THAT(files_in("state.out/checkpoints"), ElementsAre("step_00000005.h5"));
  expect_whole_state();
}

TEST_F(Stopping, Sigusr1DuringStartUpWaitsForTheFirstStep) {
  // First the launcher waits for its hostfile, and then the ranks wait in a script that has no handler.
  write("script", "echo waiting; for i in $(seq 6000); do [ -e go ] || sleep 0.01; done; stateful state.inp; true\n");
  for (const char* start :
       {"touch go; mkfifo hosts; rondo run --hostfile hosts sh script >log & exec 3>hosts; "
        "kill -USR1 $!; echo localhost:2 >&3; exec 3>&-",
        "rm go log; rondo run -n 2 sh script >log & await 2 waiting log; kill -USR1 $!; sleep 0.5; touch go"}) {
    succeeds(fmt::format("{}; wait $!", start));
    EXPECT_THAT(read("log"), HasSubstr("Wrote the checkpoint state.out/checkpoints/step_00000001.h5")) << start;
  }
}

TEST_F(Stopping, Sigusr1CannotKillAProgramThatHasADeckAndNoHandlerYet) {
  // Like a simulation that is still being loaded, sed has no handler. It gets the signal as from a scheduler.
  succeeds("rondo run -n 1 sed state.inp -n -e '1e kill -USR1 $PPID'");
}

TEST_F(Stopping, SigtermWaitsPastTheUsualGraceForACheckpoint) {
  EXPECT_THAT(ends_with(143, in_step_5("rondo run -n 3", 3, "kill $!; kill $!", 5)),
              HasSubstr("rondo: the job was stopped by SIGTERM\n  Resume from step 5 with: rondo run --restart -n 3"));
  EXPECT_THAT(read("log"), Not(HasSubstr("after the loop")));
  EXPECT_THAT(read("state.out/phases.csv"), HasSubstr("\ncheckpoint,"));
  succeeds("rondo run --restart -n 2 state.inp");
  expect_whole_state();
}

TEST_F(Stopping, APlasmaWhoseStepsOverlapStopsWithItsHistoryWhole) {
  const std::string deck =
      "thermal_plasma.inp grid.cells=6,6,6 species.electrons.per_cell=2 reproducible=true output.history_every=1";
  ends_with(143, fmt::format("rondo run -n 3 {} time.steps=1e6 output.directory=parts & "
                             "await 5 . parts/history.csv; kill $!; wait $!",
                             deck));
  const std::size_t step = lines_of(read("parts/history.csv")).size() - 2;
  EXPECT_THAT(files_in("parts/checkpoints"), ElementsAre(fmt::format("step_{:08}.h5", step)));
  succeeds(
      fmt::format("rondo run --restart -n 2 {0} time.steps={1} output.directory=parts && "
                  "rondo run -n 1 {0} time.steps={1} output.directory=whole",
                  deck, step + 3));
  EXPECT_EQ(read("parts/history.csv"), read("whole/history.csv"));
}

TEST_F(Stopping, SigtermReachesAProgramAloneOrBehindAScript) {
  write("script", "#!/bin/sh\nstateful \"$@\"\ntrue\n");
  for (const std::string start : {"stateful", "chmod +x script; rondo run -n 1 ./script"}) {
    ends_with(143, "rm -rf go log state.out; " + in_step_5(start, 1, "kill $!", 1));
    EXPECT_THAT(files_in("state.out/checkpoints"), ElementsAre("step_00000005.h5")) << start;
  }
}

TEST_F(Stopping, Sigusr2WritesACheckpointAndStopsWhoeverGetsIt) {
  write("script", "#!/bin/sh\nstateful \"$@\"\ntrue\n");
  const std::string agent = "$(pgrep -P $! rondo)";
  const std::string rank = "$(pgrep -n -P " + agent + ")";
  for (const auto& [start, receiver] : {std::pair<std::string, std::string>("rondo run -n 2 --retries 1", "$!"),
                                        {"rondo run -n 2 --retries 1", agent},
                                        {"rondo run -n 2 --retries 1", rank},
                                        {"rondo run -n 2 --retries 1 ./script", rank},
                                        {"stateful", "$!"}}) {
    const std::string script = in_step_5(start, start == "stateful" ? 1 : 2, "kill -USR2 " + receiver, 0.2);
    EXPECT_THAT(ends_with(140, "chmod +x script; rm -rf go log state.out; " + script),
                AllOf(HasSubstr("rondo: the job was stopped by SIGUSR2"), Not(HasSubstr("retry"))));
    EXPECT_THAT(files_in("state.out/checkpoints"), ElementsAre("step_00000005.h5")) << script;
  }
}

TEST_F(Stopping, SigintWritesACheckpointOnlyInAnLsfJob) {
  ends_with(130, in_step_5("rondo run -n 2", 2, "kill -INT $!", 0.3));
  EXPECT_THAT(files_in("state.out/checkpoints"), IsEmpty());
  ends_with(130, "rm go log; " + in_step_5("LSB_JOBID=1 rondo run -n 2", 2, "kill -INT $!", 0.3));
  EXPECT_THAT(files_in("state.out/checkpoints"), ElementsAre("step_00000005.h5"));
}

using StoppingInLsf = BedTest;

TEST_F(StoppingInLsf, OutlastsEachSignalToEveryProcessOfEveryHost) {
  write("state.inp", state_deck);
  write("script", "#!/bin/sh\nstateful \"$@\"\ntrue\n");
  const Outcome job = run_in_bed(3, R"sh(
    chmod +x script; unset RONDO_RSH
    for signals in 'USR2 INT TERM' 'INT TERM'; do
      rm -rf go log state.out
      LSB_JOBID=1 LSB_MCPU_HOSTS='h1 2 h2 1 h3 1' \
        on h1 rondo run --retries 1 ./script state.inp output.pause_at=5 >log & await 4 paused log
      # The bed hides all other processes. The youngest come first, so that the launcher is the last to know.
      for signal in $signals; do
        kill -$signal $(grep -lsz '^LSB_JOBID=' /proc/[0-9]*/environ | cut -d/ -f3 | sort -rn); sleep 0.2
      done
      touch go; wait $!; echo $? $(ls state.out/checkpoints)
    done)sh");
  EXPECT_EQ(job.out, "140 step_00000005.h5\n130 step_00000005.h5\n") << job;
  EXPECT_EQ(count_of("Resume from step 5", job.err), 2) << job;
  EXPECT_THAT(job.err, Not(HasSubstr("retry 1")));
}

TEST_F(Stopping, AGivenGraceEndsAJobThatIsStuck) {
  EXPECT_THAT(
      ends_with(143,
                "rondo run -n 2 --grace 0.2 state.inp output.pause_at=5 >log & await 2 paused log; kill $!; wait $!"),
      HasSubstr("have not finished a checkpoint"));
  EXPECT_LT(elapsed, promptly);
}

TEST_F(Stopping, CheckpointsFollowTheWallClock) {
  succeeds("rondo run -n 2 state.inp output.nap_ms=20 checkpoint.every_seconds=0.01 checkpoint.keep=99");
  EXPECT_EQ(files_in("state.out/checkpoints").size(), 12U);
  succeeds("rondo run -n 2 state.inp checkpoint.every_seconds=1000");
  EXPECT_THAT(files_in("state.out/checkpoints"), ElementsAre("step_00000012.h5"));
}

TEST_F(Stopping, OneScriptResubmitsItselfPastTheWallLimit) {
  const std::string said = succeeds(R"(
    until rondo run --restart -n 2 state.inp output.nap_ms=100 checkpoint.wall_limit=0.7; do [ $? = 75 ] || exit 9; done)");
  EXPECT_GE(count_of("rondo: the job stopped ahead of its wall-time limit of 0.7 s\n  Resume from step", said), 2);
  EXPECT_EQ(count_of("after the loop", said), 1);
  expect_whole_state();
}

TEST_F(Stopping, ARunThatHasGoneUnstableKeepsItsGoodCheckpoints) {
  EXPECT_THAT(ends_with(1,
                        "rondo run -n 2 taylor_green.inp grid.cells=12,12,12 flow.start=random time.dt=2 time.steps=40 "
                        "output.history_every=99 checkpoint.every=1 output.directory=out"),
              AllOf(HasSubstr("holds NaN or infinity, so no checkpoint was written"), HasSubstr("Resume from step")));
  EXPECT_EQ(files_in("out/checkpoints").size(), 2U);
}

TEST_F(Stopping, TwoRunsCannotShareAFolder) {
  const std::string said = succeeds(
      in_step_5("rondo run -n 2", 2, "stateful state.inp; echo $?; rondo run --restart state.inp; echo $?", 0));
  EXPECT_THAT(said, StartsWith("2\n2\n"));
  EXPECT_EQ(count_of("state.out is in use by another run", said), 2);
  expect_whole_state();
}

TEST_F(Stopping, AFullDiskIsNamedAndHarmsNothing) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  // The disk fills at one place after another of the file.
  const Outcome outcome = run_isolated(R"(
    mkdir disk; mount -t tmpfs -o size=4m none disk; cp state.inp disk; cd disk
    stateful state.inp time.steps=4 checkpoint.every=4 checkpoint.keep=1 >/dev/null
    for key in checkpoint.every output.snapshot_every; do for pages in 2 3 4; do
      cat /dev/zero >ballast 2>/dev/null; truncate -s -$((4 * pages))K ballast
      rondo run --restart -n 2 state.inp $key=6 checkpoint.keep=1 >/dev/null; echo $? $(ls state.out/*/*)
    done; done
    rm ballast; stateful --restart state.inp >/dev/null; cp -r state.out ..)");
  EXPECT_THAT(lines_of(outcome.out), AllOf(testing::SizeIs(6), Each("1 state.out/checkpoints/step_00000004.h5")))
      << outcome;
  EXPECT_EQ(count_of("cannot write state.out/checkpoints/step_00000006.h5: No space left on device", outcome.err), 3)
      << outcome;
  EXPECT_EQ(count_of("cannot write state.out/snapshots/step_00000006.h5: No space left on device", outcome.err), 3);
  expect_whole_state();
}

TEST_F(Stopping, AnUnwritableFolderIsNamedAndHarmsNothing) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  const Outcome outcome = run_isolated(R"(
    stateful state.inp time.steps=4 checkpoint.every=4
    for folder in state.out/checkpoints state.out; do
      mount --bind -o ro $folder $folder; rondo run --restart -n 2 state.inp; echo status $?
    done)");
  EXPECT_THAT(outcome.out, ContainsRegex("status 1\n.*status 2\n"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("checkpoints/step_00000012.h5: Read-only file system"),
                                 HasSubstr("results cannot go to state.out: Read-only file system")));
  succeeds("stateful --restart state.inp");
  expect_whole_state();
}

}  // namespace
}  // namespace rondo::test
