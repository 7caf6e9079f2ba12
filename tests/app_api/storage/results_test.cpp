// A run that ends with status 0 has all of its results, and they are its own.

#include <sys/syscall.h>
#include <unistd.h>

#include "tests/app_api/storage/stored_run.hpp"

namespace rondo::test {
namespace {

using NotFinite = StoredRun;

TEST_F(NotFinite, NoPartFinishesOrReachesASnapshot) {
  for (const auto& [part, name] : {std::pair{"field", "ramp"},
                                   {"complex_field", "wave"},
                                   {"weight", "dust"},
                                   {"attribute", "dust"},
                                   {"value", "lengths"}}) {
    const std::string start = fmt::format("rondo run -n 2 state.inp output.spoiled={} output.history_every=99 ", part);
    const std::string found = fmt::format("'{}' holds NaN or infinity, so ", name);
    for (const char* ending : {"time.steps=3", "output.leave_at=3"}) {
      EXPECT_THAT(ends_with(1, start + ending),
                  AllOf(HasSubstr(found + "the run has not finished in step 3"), Not(HasSubstr("after the loop"))));
      EXPECT_THAT(files_in("state.out"), Not(testing::Contains("finished.txt")));
    }
    EXPECT_THAT(ends_with(1, start + "output.snapshot_every=3 output.fields=none output.species=none"),
                HasSubstr(found + "no snapshot was written in step 3"));
    EXPECT_THAT(files_in("state.out/snapshots/*.h5"), ElementsAre("state.out/snapshots/step_00000000.h5"));
  }
}

TEST_F(NotFinite, ADerivedFieldCountsOnlyInASnapshotThatHoldsIt) {
  const std::string start = "stateful state.inp output.spoiled=shown_field time.steps=4 ";
  EXPECT_THAT(ends_with(1, start + "output.snapshot_every=3"),
              HasSubstr("'shown' holds NaN or infinity, so no snapshot was written in step 3"));
  succeeds(start);
  succeeds(start + "output.snapshot_every=5");
  succeeds(start + "output.snapshot_every=3 output.fields=ramp");
}

TEST_F(NotFinite, AMeanThatEachSnapshotResetsIsNotAskedForAgain) {
  succeeds("stateful state.inp output.average=true output.snapshot_every=4");
}

using LastRow = StoredRun;

TEST_F(LastRow, IsWrittenHoweverTheLoopEnds) {
  succeeds("stateful state.inp time.steps=5 output.directory=every");
  for (const std::string ending : {"time.steps=5", "output.leave_at=5"}) {
    succeeds("stateful state.inp output.history_every=3 " + ending);
    for (const std::string table : {"/history.csv", "/lengths.csv"}) {
      EXPECT_EQ(lines_of(read("state.out" + table)).back(), lines_of(read("every" + table)).back()) << ending;
    }
  }
}

TEST_F(LastRow, IsLeftOutIfTheProgramLeavesItsLoopWithNothingRecorded) {
  succeeds("stateful state.inp output.history_every=3 output.guarded=true output.leave_at=5");
  EXPECT_THAT(lines_of(read("state.out/history.csv")).back(), StartsWith("3,"));
}

TEST_F(LastRow, IsWrittenByARestartThatEndsAtItsCheckpoint) {
  const std::string run = "stateful state.inp output.history_every=3 checkpoint.every=2 ";
  succeeds(run + "time.steps=8 output.directory=whole");
  ends_with(1, run + "output.throw_at=9");
  EXPECT_THAT(ends_with(2, run + "--restart time.steps=7"), HasSubstr("takes at least step 9"));
  EXPECT_THAT(succeeds(run + "--restart time.steps=8"), HasSubstr("Resuming from step 6"));
  EXPECT_EQ(read("state.out/history.csv"), read("whole/history.csv"));

  ends_with(1, run + "output.throw_at=9 checkpoint.keep=1");
  EXPECT_THAT(ends_with(2, run + "--restart time.steps=8"), HasSubstr("takes at least step 9"));
}

TEST_F(LastRow, LeavesTheRowsOfItsCheckpointInTheLogWhenItGoes) {
  succeeds(R"(set -e; run="stateful state.inp output.history_every=3"
    $run output.directory=whole; $run time.steps=4 checkpoint.every=99
    $run --restart checkpoint.every=1 output.throw_at=6 || true
    rm state.out/{*.csv,checkpoints/step_00000005.h5}; $run --restart; cmp {whole,state.out}/history.csv)");
}

TEST_F(LastRow, GoesWhenTheRunIsTakenFurther) {
  succeeds(R"(set -e; run="stateful state.inp output.history_every=3 checkpoint.every=99"
    $run output.directory=whole; $run time.steps=5; rm state.out/finished.txt; $run --restart time.steps=5
    grep -q ^5, state.out/history.csv
    $run --restart time.steps=8; $run --restart; cmp {whole,state.out}/history.csv; cmp {whole,state.out}/lengths.csv)");
}

class Meddling : public StoredRun {
 protected:
  /// Has `action` done during step 5 of a run that writes snapshots and checkpoints.
  static std::string during_run(std::string_view action, std::string_view options = "") {
    return fmt::format(R"(rm -rf go log state.out*
      rondo run -n 2 {} state.inp checkpoint.every=2 output.snapshot_every=4 output.pause_at=5 >log & await 2 paused log
      {}; touch go; wait $!)",
                       options, action);
  }
  static constexpr std::string_view other_run =
      "stateful state.inp state.gain=2 output.directory=state.out checkpoint.every=3 output.snapshot_every=4";
  static constexpr std::string_view sums = "find state.out/ -type f | sort | xargs cksum";
};

TEST_F(Meddling, TablesThatAreReplacedOrRemovedKeepEveryRow) {
  succeeds(during_run("sed -i 3d state.out/history.csv; mv state.out/lengths.csv ."));
  expect_whole_state();
  EXPECT_EQ(lines_of(read("state.out/history.csv.1")).size(), 5U) << "the user's file is gone";
  succeeds(during_run("mv state.out/snapshots .; rm -r state.out/* state.out/.lock"));
  expect_whole_state();
  EXPECT_THAT(files_in("state.out"), testing::IsSupersetOf({"resolved.inp", "units.csv", "checkpoints", "snapshots"}));
  succeeds("rm state.out/*.csv; stateful --restart state.inp");
  expect_whole_state();
}

TEST_F(Meddling, ATableThatIsOverwrittenInPlaceKeepsEveryRow) {
  for (const char* action :
       {": >state.out/history.csv", "printf 7 | dd of=state.out/lengths.csv bs=1 seek=19 conv=notrunc"}) {
    EXPECT_THAT(succeeds(during_run(action)), HasSubstr(".csv was changed or replaced"));
    expect_whole_state();
    succeeds("rm state.out/*.csv; stateful --restart state.inp");
    expect_whole_state();
  }
}

TEST_F(Meddling, ATableThatIsCutShortIsWholeAgainAtTheNextLook) {
  // The rows by then are more than the run's copy keeps in memory. The snapshot comes with a look at the files.
  const std::string run = "stateful state.inp output.wide=20000 output.snapshot_every=8 checkpoint.every=5 ";
  succeeds(run + "output.directory=whole");
  ends_with(1, run + R"(output.pause_at=8 output.throw_at=11 >log & await 1 paused log
    : >state.out/wide.csv; touch go; wait $!)");
  EXPECT_GT(read("state.out/wide.csv").size(), 2U << 20);
  succeeds("head -11 whole/wide.csv | cmp - state.out/wide.csv");
  succeeds("rm state.out/*.csv; " + run + "--restart; cmp {whole,state.out}/wide.csv");
}

TEST_F(Meddling, AChangedDeckIsWrittenAgain) {
  succeeds(during_run("cp state.out/resolved.inp first; echo mine >state.out/resolved.inp"));
  EXPECT_EQ(read("state.out/resolved.inp"), read("first"));
  EXPECT_EQ(read("state.out/resolved.inp.1"), "mine\n");
}

TEST_F(Meddling, WhatIsRemovedAfterTheLastOfItsKindIsReported) {
  const auto after_last = [&](int status, std::string_view action) {
    return ends_with(status, fmt::format(R"(rm -rf go log state.out
      stateful state.inp checkpoint.every=5 output.snapshot_every=5 output.{{pause,leave}}_at=11 >log & await 1 paused log
      {}; touch go; wait $!)",
                                         action));
  };
  EXPECT_THAT(after_last(1, "rm -r state.out/snapshots"),
              HasSubstr("has finished, but state.out/snapshots was removed"));
  EXPECT_THAT(read("state.out/finished.txt"), StartsWith("step 11\n"));
  EXPECT_THAT(after_last(0, "mv state.out/snapshots/*5.h5 ."), HasSubstr("no longer has 1 of the 3 snapshots"));
  EXPECT_THAT(after_last(0, "rm -r state.out/checkpoints"), HasSubstr("state.out/checkpoints was removed"));
}

TEST_F(Meddling, ARenamedFolderGetsTheRestAndItsSuccessorNothing) {
  succeeds(during_run(fmt::format("mv state.out moved; {}; {} >before", other_run, sums)));
  EXPECT_EQ(succeeds(std::string(sums)), read("before"));
  EXPECT_THAT(read("log"), ContainsRegex("Results are in .*/moved\n"));
  EXPECT_EQ(files_in("moved/snapshots").size(), 4U);
  succeeds("rm -r state.out; mv moved state.out; test -e state.out/finished.txt");
  expect_whole_state();
}

TEST_F(Meddling, ARunThatLosesItsFolderStopsAndLeavesAnothersAlone) {
  for (const auto& [action, message] : {std::pair{fmt::format("rm -r state.out; {}", other_run), "it has been removed"},
                                        {"rm state.out/.lock; stateful --restart state.inp", "its .lock was replaced"},
                                        {"echo elsewhere >state.out/.lock", "a run on another host has taken"}}) {
    EXPECT_THAT(ends_with(1, during_run(fmt::format("{}; {} >before", action, sums))), HasSubstr(message));
    EXPECT_EQ(succeeds(std::string(sums)), read("before"));
  }
}

TEST_F(Meddling, TheSubfoldersOfAnotherRunAreLeftAlone) {
  const std::string before = succeeds(fmt::format("{} &>/dev/null; mv state.out other; cksum other/*/*", other_run));
  for (const char* name : {"snapshots", "checkpoints"}) {
    EXPECT_THAT(ends_with(1, during_run(fmt::format("rm -r state.out/{0}; ln -s ../other/{0} state.out", name))),
                HasSubstr("files that this run did not write"));
  }
  EXPECT_EQ(succeeds("cksum other/*/*"), before);
}

TEST_F(Meddling, ARetryLeavesTheFolderOfAnotherRunAlone) {
  const std::string action = fmt::format(
      "mv state.out moved; stateful state.inp >/dev/null; {} >before; pkill -KILL -n -P $(pgrep -P $!)", sums);
  EXPECT_THAT(ends_with(1, during_run(action, "--retries 1")), HasSubstr("no longer this job's results folder"));
  EXPECT_EQ(succeeds(std::string(sums)), read("before"));
}

using Folders = StoredRun;

TEST_F(Folders, ARestartWaitsForTheFcntlLockOfADeadHost) {
  // Nothing touches this lock, as nothing does once its host has died.
  write("hold.py", R"(import fcntl, os, time
lock = open("state.out/.lock", "r+")
fcntl.lockf(lock, fcntl.LOCK_EX)
print("held", flush=True)
for _ in range(6000):
    time.sleep(0 if os.path.exists("clear") else 0.01)
)");
  EXPECT_THAT(succeeds(R"(stateful state.inp time.steps=4 checkpoint.every=4 >/dev/null
    /usr/bin/python3 hold.py >log & await 1 held log; stateful state.inp; echo $?; stateful --check state.inp; echo $?
    stateful --restart state.inp 2>said & await 1 'waiting up to' said; touch clear; wait $!)"),
              AllOf(StartsWith("2\n2\nResuming from step 4"), HasSubstr("is in use by another run")));
  expect_whole_state();
}

TEST_F(Folders, TheHeartbeatOfAnotherHostCountsThoughItsLockDoesNotShow) {
  const std::string run = "stateful state.inp ";
  succeeds(
      run +
      R"sh(output.pause_at=1 >log & await 1 paused log; grep -qw "$(uname -n)" state.out/.lock && touch go && wait $!)sh");
  EXPECT_THAT(read("state.out/.lock"), MatchesRegex(" *\n"));
  EXPECT_THAT(ends_with(2, R"(echo elsewhere >state.out/.lock
    for i in {1..600}; do [ -e dead ] && break; touch state.out/.lock; sleep 0.1; done &
    stateful state.inp; status=$?; touch dead; wait; exit $status)"),
              HasSubstr("is in use by another run"));
  EXPECT_THAT(succeeds(run), HasSubstr("Moved the earlier results"));
}

TEST_F(Folders, AFinishedOneRestartsWithoutItsDeck) {
  succeeds("stateful state.inp time.steps=4 checkpoint.every=4; rm state.out/resolved.inp");
  EXPECT_THAT(ends_with(2, "stateful --restart state.inp state.gain=2 output.directory=state.out"),
              HasSubstr("changed deck"));
  EXPECT_THAT(succeeds("stateful --restart state.inp"), HasSubstr("Resuming from step 4"));
  expect_whole_state();
  EXPECT_THAT(succeeds("rm -r state.out/{resolved.inp,checkpoints}; stateful --restart state.inp"),
              HasSubstr("starts at step 0"));
  expect_whole_state();
}

TEST_F(Folders, AMountPointKeepsEarlierResultsInside) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  const Outcome outcome = run_isolated(R"(set -e; mkdir disk; mount -t tmpfs none disk; mkdir disk/lost+found
    for steps in 1 2 4; do stateful state.inp time.steps=$steps checkpoint.every=9 output.directory=disk; done
    cd disk; stateful --restart ../state.inp output.directory=.; cp -r . ../state.out)");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("Moved the earlier results in disk to disk/earlier.2\n"));
  EXPECT_THAT(read("state.out/earlier.1/finished.txt"), StartsWith("step 1\n"));
  EXPECT_THAT(read("state.out/earlier.2/finished.txt"), StartsWith("step 2\n"));
  expect_whole_state();
}

using InputFiles = StoredRun;

TEST_F(InputFiles, AreLookedForHereAndThenBesideTheDeck) {
  const std::string start = "stateful decks/state.inp state.gain_file=gain output.directory=";
  EXPECT_THAT(ends_with(2, "mkdir decks; cp state.inp decks; " + start + "none"),
              HasSubstr("state.gain_file = gain: No such file or directory, in the current folder or beside the deck"));
  succeeds(fmt::format(R"(set -e; echo 2 >decks/gain; {0}beside; stateful beside/resolved.inp output.directory=again
    echo 3 >gain; {0}here; for gain in 2 3; do stateful state.inp state.gain=$gain output.directory=$gain; done
    cmp {{2,beside}}/history.csv; cmp {{2,again}}/history.csv; cmp {{3,here}}/history.csv)",
                       start));
}

TEST_F(InputFiles, AreThoseThatTheJobStartedWithInARetry) {
  succeeds("stateful state.inp state.gain=2 output.directory=whole; cp state.inp first.inp");
  // The death comes in the set-up, before the first checkpoint and after it. The file is many messages long.
  for (const auto& [step, edit] : {std::pair{-1, "echo 3 >gain; echo 'gain = 5' >>state.inp"},
                                   {2, "rm gain state.inp"},
                                   {8, "sed -i s/2/3/ gain state.inp"}}) {
    EXPECT_THAT(succeeds(fmt::format(R"(rm -f go died log; cp first.inp state.inp; printf '%300000s' 2 >gain
      rondo run -n 2 --retries 1 state.inp state.gain_file=gain checkpoint.every=5 output.directory=state.out \
        output.pause_at={0} output.die_at={0} >log & await 2 paused log; {1}; touch go; wait $!)",
                                     step, edit)),
                HasSubstr("retry 1 of 1"));
    EXPECT_EQ(read("state.out/history.csv"), read("whole/history.csv")) << edit;
  }
}

TEST_F(InputFiles, OneThatAKeyNamesAsTextStopsTheRetryIfItHasChanged) {
  EXPECT_THAT(
      ends_with(
          2,
          R"(echo 1 >data; rondo run -n 1 --retries 1 toy time.steps=600 toy.nap_ms=100 toy.title=data output.directory=out &
    await 2 . out/history.csv; echo 2 >data; pkill -KILL -P $(pgrep -P $!); wait $!)"),
      HasSubstr("toy.title = data: cannot retry, since that file has changed"));
}

TEST_F(InputFiles, StandardInputIsGivenAgainInARetry) {
  succeeds(
      R"(seq 100000 | rondo run -n 1 --retries 1 sh -c '[ -e died ] || { head -c 200000 >died; kill -9 $$; }; cat >got'
    seq 100000 | cmp - got)");
}

TEST_F(InputFiles, AProgramThatHasChangedIsNotRetried) {
  write("app", "#!/bin/sh\ntouch -d yesterday app; kill -9 $$\n");
  EXPECT_THAT(ends_with(137, "chmod +x app; rondo run -n 1 --retries 1 ./app"),
              HasSubstr("no retry, since ./app has changed"));
}

using Check = StoredRun;

TEST_F(Check, RefusesWhatARunWouldBeforeItsFirstStep) {
  succeeds("stateful state.inp time.steps=4 checkpoint.every=4 && ln -s nowhere/else dangling");
  const std::string before = succeeds("ls -lR --full-time");
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"state.inp output.snapshot_every=1 output.fields=rump", "has no rump"},
           {"state.inp output.snapshot_every=1 output.species=rust", "has no rust"},
           {"state.inp output.mistake=refusal", "the set-up refuses it"},
           {"state.inp 'state.initial=1/(x-0.125)'", "must be finite"},
           {"state.inp output.directory=dangling", "is not a folder"},
           {"state.inp checkpoint.allow_changes=state.gian", "the nearest valid one is state.gain"},
           {"--restart state.inp output.directory=state.out state.gain=2", "with a changed deck"},
           {"--transport shm --host a,b state.inp", "neither tcp nor verbs"},
           {"--transport tcp --ports 40000-40000 state.inp", "needs 2 ports"},
           {"toy time.steps=2 checkpoint.every=1", "passes nothing to job.steps()"},
           {"aperture.inp 'electrode.plate.inside=z>9'", "holds at no node"}}) {
    EXPECT_THAT(ends_with(2, "rondo check -n 2 " + arguments), HasSubstr(message));
    if (arguments.find("--host") != std::string::npos) continue;
    EXPECT_THAT(ends_with(2, "rondo run -n 2 " + arguments), HasSubstr(message));
  }
  EXPECT_THAT(ends_with(2, "rondo check --restart state.inp output.mistake=further_value"),
              HasSubstr("is not among the checkpoint's"));
  EXPECT_THAT(succeeds("rondo check --restart -n 4 state.inp grid.ranks=2,2,1"), HasSubstr("is valid on 4 ranks"));
  EXPECT_EQ(succeeds("ls -lR --full-time"), before);
}

TEST_F(Check, FindsAMistypedFieldInADeckThatIsTooLargeToSetUp) {
  const std::string large =
      "rondo check beam_injection.inp grid.cells=4096,4096,4096 output.snapshot_every=1 output.fields=";
  EXPECT_THAT(ends_with(2, large + "roh"), HasSubstr("has no roh"));
  EXPECT_THAT(succeeds(large + "rho"), HasSubstr("tried only on a coarser grid"));
}

TEST_F(Check, JudgesTheProfilesOfADeckThatIsTooLargeOnItsOwnGrid) {
  const std::string large = "rondo check state.inp grid.cells=4095,4096,4096 ";
  EXPECT_THAT(ends_with(2, large + "'state.initial=sqrt(y-0.5)'"),
              HasSubstr("command line: state.initial = sqrt(y-0.5): must be finite"));
  // These poles lie on nodes of the deck's grid that no coarser grid has.
  EXPECT_THAT(ends_with(2, large + "'state.initial=1/(y-1/4096)'"), HasSubstr("is inf at x = 0, y = 0.000244141"));
  EXPECT_THAT(ends_with(2, large + "'state.initial=1/sqrt(x^2+(y-5/4096)^2+(z-777/4096)^2)'"), HasSubstr("is inf"));
  // These lie between its nodes, and the last one lies on a node of the coarser grid.
  succeeds(large + "'state.initial=1/(x-0.5)'");
  EXPECT_THAT(succeeds("rondo check state.inp grid.cells=4098,4096,4096 'state.initial=1/(x-0.25)'"),
              HasSubstr("tried only on a coarser grid."));
}

TEST_F(Check, RefusesWhatStopsALargeSetUpUnlessTheCoarserGridMayBeTheCause) {
  const std::string large = "rondo check state.inp grid.cells=2^28,4,4 ";
  EXPECT_THAT(ends_with(2, large + "output.mistake=refusal"), HasSubstr("the set-up refuses it"));
  EXPECT_THAT(succeeds(large + "output.fewest_cells=2^27"), HasSubstr("the grid has too few cells"));
  // A grid with enough cells is still small enough, so the check gets as far as the snapshots.
  EXPECT_THAT(ends_with(2, large + "output.fewest_cells=1000 output.snapshot_every=1 output.fields=rmap"),
              HasSubstr("has no rmap"));
}

TEST_F(Check, KeepsTheSetUpFromWriting) {
  if (syscall(SYS_landlock_create_ruleset, nullptr, 0, 1) < 0) GTEST_SKIP() << "this kernel has no Landlock";
  succeeds("echo mine >trace; rondo check state.inp output.trace=trace");
  EXPECT_EQ(read("trace"), "mine\n");
}

}  // namespace
}  // namespace rondo::test
