#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/shell.hpp"

namespace rondo::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

/// A folder that holds toy.inp, whose line 3 is free for a test to fill.
class ToyRun : public testing::Test {
 protected:
  ToyRun() { write_deck(""); }

  void write_deck(const std::string& line_3) const {
    shell.write("toy.inp", "app = toy\ntime.steps = 2\n" + line_3 + "\n[constants]\nscale = 2\n");
  }

  /// Returns what the script printed.
  std::string succeed(const std::string& script) const {
    const Outcome outcome = shell.run(script);
    EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome;
    return outcome.out + outcome.err;
  }

  /// Returns the message.
  std::string refused(const std::string& script) const {
    const Outcome outcome = shell.run(script);
    EXPECT_EQ(outcome.status, 2) << script << '\n' << outcome;
    return outcome.err;
  }

  std::vector<std::string> history(const std::string& folder = "toy.out") const {
    return lines_of(shell.read(folder + "/history.csv"));
  }

  std::vector<std::string> folders() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(shell.folder())) {
      if (entry.is_directory()) names.push_back(entry.path().filename());
    }
    return names;
  }

  Shell shell;
};

using JobKeys = ToyRun;
using JobClock = ToyRun;
using JobHistory = ToyRun;
using JobResults = ToyRun;
using JobReports = ToyRun;
using JobOnRanks = ToyRun;

TEST_F(JobKeys, OfEveryTypeAreRead) {
  write_deck(
      "[toy]\norigin = 1, -scale / 4, 3\nwalls = Closed open CLOSED\ntitle = \"Run #1\"\n"
      "[body.Sun]\nmass = 2e30\n[body.earth]\nmotion.spin = 1\nmass = 6\n[launch]\nranks = 9\n[comm]\nwait = spin");
  EXPECT_THAT(succeed("toy toy.inp"),
              HasSubstr("origin 1 -0.5 3\nclosed walls 2\ntitle Run #1\nbody sun 2e+30 7\nbody earth 6 1\n"));
}

TEST_F(JobKeys, FaultsStopBothRunAndCheckWithTheirPlace) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"toy.rat = 1", "toy.inp:3: unknown key toy.rat; the nearest valid one is toy.rate"},
      {"body.sun.mas = 1", "the nearest valid one is body.sun.mass"},
      {"bodies.sun.spin = 1", "the nearest valid one is body.sun.motion.spin"},
      {"constant.other = 1", "the nearest valid one is constants.other"},
      {"scale = 1", "the nearest valid one is constants.scale"},
      {"Time.Steps = 3", "toy.inp:3: time.steps = 3: this key is repeated"},
      {"toy.rate = 0", "toy.inp:3: toy.rate = 0: must be above 0 and at most 10"},
      {"toy.rate = 11", "must be above 0 and at most 10"},
      {"toy.items = 3e9", "must lie between -2147483648 and 2147483647"},
      {"toy.origin = 1 2", "expected a list of 3 items, but found 2"},
      {"toy.origin = 2 * pi 1 1", "separate the items by commas"},
      {"toy.origin = 0,5, 1, 1", "decimal comma"},
      {"toy.walls = open open close", "toy.walls (item 3) = close: expected one of open, closed"},
      {"toy.source = -1", "must be at least 0"},
      {"toy.source = x * Scale", "unknown name Scale"},
      {"body.sun.motion.spin = 1", "toy.inp:3: body.sun.mass is missing (in kg)"},
      {"body.sun.mass = 1\nbody.snu.motion.spin = 1",
       "toy.inp:4: body.snu.mass is missing (in kg); or did you mean body.sun?"},
      {"toy.items = 0", "toy.inp:3: toy.items = 0: there are fewer items than ranks"}};
  for (const auto& [line, message] : faults) {
    write_deck(line);
    EXPECT_THAT(refused("toy toy.inp"), HasSubstr(message));
    EXPECT_THAT(refused("toy --check toy.inp"), HasSubstr(message));
  }
  EXPECT_THAT(folders(), IsEmpty());
}

TEST_F(JobKeys, ThoseOfTheFrameworkNeedNoDeclaration) {
  write_deck("time.dt = 1\ngrid.cells = 4 4 4");
  EXPECT_THAT(refused("bare --check toy.inp"), HasSubstr("grid.hi is missing"));
  succeed("bare toy.inp 'grid.hi=1 1 1' output.directory=toy.out");
  EXPECT_THAT(history(), ElementsAre("step,time,answer", "0,0,42"));
}

TEST_F(JobKeys, ABadCommandLineIsExplained) {
  EXPECT_THAT(refused("toy"), HasSubstr("no deck was given"));
  EXPECT_THAT(refused("toy none.inp"), HasSubstr("cannot read the deck none.inp"));
  EXPECT_THAT(refused("toy /dev/null"), HasSubstr("the deck is empty"));
  EXPECT_THAT(refused("toy --fast toy.inp"), HasSubstr("--fast"));
  EXPECT_THAT(refused("toy --ranks 2 toy.inp"), HasSubstr("rondo run -n"));
  EXPECT_THAT(refused("toy toy.inp time.stpes=1"), HasSubstr("command line: unknown key time.stpes"));
}

TEST_F(JobKeys, AProfileGivesEachThreadItsOwnResults) {
  write_deck("toy.source = (x + t) * (x < 1e9)\ntoy.items = 1e6");
  succeed("toy toy.inp");
  EXPECT_EQ(history().back(), "2,1,0.3333333333333333,500000500000");
}

TEST_F(JobKeys, AProfileThatGoesWrongStopsTheRunAtThatStep) {
  write_deck("toy.source = x == 5 ? 1 / (1 - t) : 0");
  EXPECT_THAT(refused("toy toy.inp"),
              AllOf(HasSubstr("toy.inp:3: toy.source"), HasSubstr("is inf at x = 5, y = 0, z = 0, t = 1")));
  EXPECT_EQ(history().size(), 3);
}

TEST_F(JobKeys, AProfileKnowsWhetherItUsesTheTime) {
  EXPECT_THAT(succeed("toy toy.inp 'toy.source=sqrt(x)'"), HasSubstr("steady source true"));
  EXPECT_THAT(succeed("toy toy.inp 'toy.source=x*t'"), HasSubstr("steady source false"));
}

TEST_F(JobKeys, ACheckWarnsOnceAndTheRunGoesOn) {
  write_deck("toy.items = 3");
  EXPECT_THAT(lines_of(succeed("rondo run -n 3 toy.inp")),
              testing::Contains(HasSubstr("warning: toy.inp:3: toy.items = 3: each rank has only one")).Times(1));
}

TEST_F(JobKeys, NeedNoDeck) {
  EXPECT_THAT(succeed("rondo run -n 2 toy time.steps=4/2 reproducible=yes"), HasSubstr("reproducible true"));
  EXPECT_THAT(succeed("toy toy_reproducible*.out/resolved.inp output.directory=toy.out"),
              HasSubstr("Finished 2 steps"));
  EXPECT_THAT(refused("toy toy.rate=1"),
              HasSubstr("time.steps is missing (the number of steps; give this or time.end)"));
}

TEST_F(JobClock, StopsAtTheEndTimeOrTheLastStepWhicheverIsFirst) {
  const auto last_row = [&](const std::string& keys) {
    succeed("toy output.directory=toy.out toy.rate=1 " + keys);
    return history().back();
  };
  EXPECT_EQ(last_row("time.end=1.25 output.history_every=2"), "3,1.25,1.25,0");
  EXPECT_EQ(last_row("time.end=1.25 time.steps=2"), "2,1,1,0");
  EXPECT_EQ(last_row("time.end=0"), "0,0,0,0");
  // Three such steps fall short of the end by round-off.
  EXPECT_EQ(last_row("time.end=0.9 time.dt=0.3"), "3,0.9,0.9,0");
}

TEST_F(JobClock, TakesTheShortestStepThatAnyRankAsksFor) {
  succeed("rondo run -n 3 toy time.end=4 toy.dt_growth=2 toy.array=dt output.directory=toy.out");
  EXPECT_THAT(lines_of(shell.read("toy.out/dt.csv")),
              ElementsAre("step,time,0,1,2,3", "1,0.5,0.5,nan,nan,nan", "2,1.5,1,1,nan,nan", "3,3.5,2,2,2,nan",
                          "4,4,0.5,0.5,0.5,0.5"));
  EXPECT_THAT(shell.run("toy toy.inp toy.dt_growth=0").err, HasSubstr("rank 0 set dt to 0 in step 1"));
}

TEST_F(JobHistory, AnArrayCannotTakeTheNameOfAnotherFile) {
  for (const std::string name : {"history", "../up"}) {
    EXPECT_THAT(shell.run("toy toy.inp toy.array=" + name).err, HasSubstr("cannot record the array '" + name));
  }
}

TEST_F(JobHistory, HasStepZeroEveryNthAndTheLastAtFullPrecision) {
  write_deck("output.history_every = 2");
  succeed("toy toy.inp time.steps=5");
  EXPECT_THAT(history(), ElementsAre("step,time,grown,source", "0,0,0,0", "2,1,0.3333333333333333,0",
                                     "4,2,0.6666666666666666,0", "5,2.5,0.8333333333333333,0"));
  succeed("toy toy.inp output.directory=toy.out time.steps=0");
  EXPECT_THAT(history(), ElementsAre("step,time,grown,source", "0,0,0,0"));
}

TEST_F(JobHistory, ALateColumnIsNanBeforeItBeginsAndALeftLoopKeepsItsRow) {
  write_deck("[toy]\nrecord_start = no\nrate = 2\nstop_at = 1");
  EXPECT_THAT(succeed("toy toy.inp"), HasSubstr("Finished 1 step "));
  EXPECT_THAT(history(), ElementsAre("step,time,grown,source", "0,0,nan,nan", "1,0.5,1,0"));
}

TEST_F(JobHistory, AFailedWriteIsReportedAndLeavesWholeRows) {
  const Outcome outcome =
      shell.run("trap '' XFSZ; ulimit -f 2048; toy toy.inp time.steps=1e6 toy.items=1 output.directory=toy.out");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("toy.out/history.csv: File too large"));
  EXPECT_TRUE(shell.read("toy.out/history.csv").ends_with(",0\n"));
}

TEST_F(JobHistory, AFullDiskIsNamedWithTheFile) {
  if (shell.run("unshare -rm true").status != 0) GTEST_SKIP() << "this user cannot create namespaces";
  // Each file takes a page, and the lock comes first. The disk fills at the deck, at the header, at the units, or at a
  // row.
  for (const auto& [pages, file] :
       {std::pair{0, "resolved.inp"}, {1, "resolved.inp"}, {2, "history.csv"}, {3, "units.csv"}, {4, "history.csv"}}) {
    const Outcome outcome =
        shell.run("mkdir -p disk; unshare -rm sh -c 'mount -t tmpfs -o nr_blocks=" + std::to_string(pages + 1) +
                  R"( none disk; echo >disk/other
        rondo run -n 2 toy toy.inp time.steps=1e6 output.directory=disk/run; status=$?; ls disk/run; exit $status')");
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(std::string("disk/run/") + file + ": No space left on device"));
    EXPECT_THAT(outcome.out, Not(HasSubstr(".part")));
  }
}

TEST_F(JobHistory, AValueThatIsNotFiniteStopsTheJobAndKeepsEarlierRows) {
  for (const auto& [argument, word] : {std::pair{"-1", "NaN"}, {"0", "infinite"}}) {
    write_deck(std::string("toy.log_on_last_rank = ") + argument);
    const Outcome outcome = shell.run("rondo run -n 3 toy toy.inp time.steps=1e6 output.directory=toy.out");
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(std::string("log is ") + word + " in step 2 on rank 2"));
    EXPECT_THAT(history().at(1), testing::StartsWith("0,0,0,"));
  }
}

TEST_F(JobResults, AreNamedAfterTheDeckAndItsPhysicsOverrides) {
  succeed(
      "mkdir decks; mv toy.inp decks; toy decks/toy.inp output.history_every=2 comm.wait=sleep &&"
      "toy decks/toy.inp constants.scale=0.5 'toy.origin=1, 2, -3'");
  EXPECT_THAT(folders(), UnorderedElementsAre("decks", "toy.out", "toy_constants.scale=0.5_toy.origin=1,2,-3.out"));
}

TEST_F(JobResults, AwkwardOverridesGiveDistinctPlainNames) {
  succeed("set -e; for title in a/b 'a*b' '../$(x)' " + std::string(300, 'a') +
          "{1,2}; do toy toy.inp toy.title=\"$title\"; done");
  EXPECT_THAT(folders(), AllOf(testing::SizeIs(5), testing::Each(testing::MatchesRegex("toy_[a-z0-9_.=]*\\.out"))));
}

TEST_F(JobResults, EarlierOnesAreMovedAsideWithWhatTheUserAdded) {
  EXPECT_THAT(succeed("toy toy.inp && echo mine >toy.out/notes"), Not(HasSubstr("Moved")));
  EXPECT_THAT(succeed("toy toy.inp"), HasSubstr("Moved the earlier results in toy.out to toy.out.1"));
  EXPECT_THAT(succeed("toy toy.inp output.directory=./toy.out/"), HasSubstr("to toy.out.2"));
  EXPECT_EQ(shell.read("toy.out.1/notes"), "mine\n");
}

TEST_F(JobResults, ALinkedFolderStaysLinked) {
  succeed("mkdir -p scratch/run; ln -s scratch/run toy.out; toy toy.inp && toy toy.inp && test -L toy.out");
  EXPECT_EQ(history("scratch/run"), history("scratch/run.1"));
}

TEST_F(JobResults, OtherFilesAreNeverMoved) {
  EXPECT_THAT(refused("toy toy.inp output.directory=."), HasSubstr("not the results of a run"));
  EXPECT_THAT(refused("toy --check toy.inp output.directory=toy.inp/a"), HasSubstr("toy.inp is not a folder"));
  EXPECT_THAT(refused("toy --check toy.inp 'output.directory=~/runs'"), HasSubstr("~ is not expanded"));
  succeed("toy toy.inp");
  EXPECT_THAT(refused("cd toy.out; toy resolved.inp output.directory=."), HasSubstr("from inside it"));
}

TEST_F(JobResults, TheResolvedDeckRepeatsTheRun) {
  write_deck("toy.source = scale * x");
  const std::string overrides = " constants.scale=1/4 toy.rate=2*scale 'toy.title=# 1' output.directory=first";
  succeed("toy toy.inp" + overrides);
  EXPECT_THAT(shell.read("first/resolved.inp"),
              AllOf(HasSubstr("toy.rate = 2*scale  # 0.5\n"), HasSubstr("\n# toy.items = 1024\n")));
  EXPECT_THAT(succeed("toy first/resolved.inp output.directory=second"), HasSubstr("title # 1\n"));
  EXPECT_EQ(history("second"), history("first"));
  EXPECT_EQ(history("second").back(), "2,1,0.5,130944");
}

TEST_F(JobReports, HelpListsEveryKey) {
  EXPECT_THAT(
      succeed("toy --help"),
      AllOf(HasSubstr("toy.rate  (number, above 0 and at most 10; default 1/3)\n      growth, in 1/s\n"),
            HasSubstr("toy.walls  (3 x open|closed; default"), HasSubstr("body.NAME.mass  (number, above 0; required)"),
            HasSubstr("time.dt  (number, above 0; default 0.5)"), HasSubstr("output.history_every")));
}

TEST_F(JobReports, CheckCountsEachGroupOnceAndRunsNothing) {
  EXPECT_THAT(succeed("toy --check --ranks 4 toy.inp toy.items=2^30"),
              AllOf(ContainsRegex("all +1.0 TiB +256.0 GiB"), Not(HasSubstr("origin"))));
  EXPECT_THAT(refused("toy --check --ranks 2000 toy.inp"),
              HasSubstr("toy.items = 1024 (the default): there are fewer"));
  EXPECT_THAT(folders(), IsEmpty());
}

TEST_F(JobReports, CheckGivesNoFigureWhereTheProgramEstimatesNoMemory) {
  EXPECT_THAT(succeed("bare --check time.dt=1 time.steps=1 'grid.cells=8 8 8' 'grid.hi=1 1 1'"),
              AllOf(HasSubstr("does not estimate its memory"), Not(HasSubstr("KiB"))));
}

TEST_F(JobReports, CheckSetsTheHaloBetweenNodesAgainstRowMajorNumbering) {
  shell.write("line.inp", "app = bare\ntime.dt = 1\ntime.steps = 1\n[grid]\ncells = 400 1 1\nhi = 1 1 1\n");
  // Each border that parts two nodes carries two doubles each way. There are two such borders on a ring, or all four.
  EXPECT_THAT(succeed("rondo check --host a:2,b:2 --map-by node line.inp"),
              AllOf(HasSubstr("4 x 1 x 1 blocks on 2 nodes"), ContainsRegex("as run +64\n +row-major +128\n")));
  EXPECT_THAT(succeed("rondo check --host a:2,b:2 toy.inp"), Not(HasSubstr("Halo")));
  EXPECT_THAT(refused("bare --check --ranks 4 --nodes 2,1 line.inp"), HasSubstr("must add up to --ranks"));
}

TEST_F(JobOnRanks, TheHistoryIsTheSameAndOnlyRankZeroReadsTheDeck) {
  write_deck("toy.source = x + t");
  succeed("toy toy.inp");
  succeed("mkdir elsewhere; rondo run -n 3 sh -c '[ $RONDO_RANK = 0 ] || cd elsewhere; exec toy toy.inp'");
  EXPECT_EQ(history(), history("toy.out.1"));
  EXPECT_TRUE(std::filesystem::is_empty(shell.folder() / "elsewhere"));
}

TEST_F(JobOnRanks, AFaultThatOneRankFindsInSetUpLeavesEarlierResultsInPlace) {
  succeed("toy toy.inp");
  write_deck("toy.source = x == 1 ? -1 : 0");
  EXPECT_THAT(refused("rondo run -n 2 toy toy.inp"), HasSubstr("must be at least 0, but is -1 at x = 1"));
  EXPECT_THAT(folders(), ElementsAre("toy.out"));
  EXPECT_EQ(history().size(), 4);
}

TEST_F(JobOnRanks, KokkosRunsOneThreadForEachCoreOfTheRank) {
  EXPECT_THAT(succeed("toy toy.inp"), HasSubstr("idle cores 0\n"));
  EXPECT_THAT(succeed("rondo run -n 3 --bind-to none toy toy.inp"), HasSubstr("idle cores 0\n"));
}

TEST_F(JobOnRanks, ProgressAndSummaryAreShown) {
  write_deck("toy.nap_ms = 300");
  EXPECT_THAT(
      succeed("rondo run -n 2 toy toy.inp"),
      AllOf(ContainsRegex("step 1 of 2, .*step.*, .* s left"), HasSubstr("on 2 ranks. Results are in toy.out"),
            ContainsRegex("\n  set-up .*\n  work .*\n  nap +[0-9.]*[1-9][0-9]* .* 0\\.0%\n  other .*\n  all ")));
}

TEST_F(JobOnRanks, TheSummaryNamesASlowRankWhoseDelayPassesAlongAChain) {
  write_deck("toy.neighbours = true");
  // The ranks in between wait for their neighbours, and are waited for just as long as the slow one.
  EXPECT_THAT(
      succeed("rondo run -n 6 toy toy.inp time.steps=12 toy.nap_ms=50 'toy.nappers=x == 4'"),
      ContainsRegex("\nRank 4 on " + lines_of(succeed("uname -n"))[0] + " holds the others back.* in \"nap\"\\.\n"));
  EXPECT_THAT(succeed("rondo run -n 6 toy toy.inp time.steps=4 toy.nap_ms=150 'toy.nappers=x == 1 || x == 5'"),
              ContainsRegex("\n2 ranks hold the others back, and rank [15] on "));
}

TEST_F(JobOnRanks, TheSummaryNamesNoRankIfAllAreAsSlowOrSomeOnlyLackCores) {
  write_deck("toy.neighbours = true");
  EXPECT_THAT(succeed("rondo run -n 3 toy toy.inp toy.nap_ms=150 toy.nappers=1"), Not(HasSubstr("others back")));
  // Rank 0 shares its core with two programs that are not of the job, so the other rank waits for it.
  const std::string crowded = succeed(R"sh(
    cpus=$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status); export first=${cpus%%[-,]*} last=${cpus##*[-,]}
    for i in 1 2; do timeout 60 taskset -c $first sh -c 'while :; do :; done' & hogs+=" $!"; done
    rondo run -n 2 --bind-to none bash -c 'exec taskset -c $((RONDO_RANK ? last : first)) toy "$@"' toy \
      toy.inp time.steps=10 toy.compute_ms=15
    status=$?; kill $hogs; wait; exit $status)sh");
  EXPECT_THAT(crowded, AllOf(HasSubstr("Finished 10 steps"), Not(HasSubstr("others back"))));
}

}  // namespace
}  // namespace rondo::test
