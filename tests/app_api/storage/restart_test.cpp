#include "tests/app_api/storage/stored_run.hpp"

namespace rondo::test {
namespace {

using Restart = StoredRun;

TEST_F(Restart, BringsBackEveryKindOfStateOnOtherRankCounts) {
  succeeds("rondo run -n 2 state.inp time.steps=4 checkpoint.every=3");
  EXPECT_THAT(succeeds("rondo run --restart -n 7 state.inp time.steps=9"), HasSubstr("Resuming from step 4"));
  EXPECT_THAT(succeeds("stateful --restart state.inp"), HasSubstr("Finished 3 steps"));
  expect_whole_state();
  EXPECT_THAT(files_in("state.out/checkpoints"), ElementsAre("step_00000009.h5", "step_00000012.h5"));
  EXPECT_THAT(lines_of(read("state.out/units.csv")), ElementsAre("column,unit", "time,s", "wave,\"m, or so\""));
}

TEST_F(Restart, DropsTheRowsPastTheCheckpoint) {
  EXPECT_THAT(
      ends_with(137, "rondo run -n 3 state.inp checkpoint.every=5 output.die_at=9"),
      HasSubstr("Resume from step 5 with: rondo run --restart -n 3 state.inp checkpoint.every=5 output.die_at=9\n"));
  succeeds("printf 9,0. >>state.out/history.csv; rondo run --restart -n 2 state.inp");
  expect_whole_state();
}

TEST_F(Restart, NeedsNothingButTheFolderOfCheckpoints) {
  succeeds(R"(stateful state.inp time.steps=8 checkpoint.every=8 output.directory=first && mkdir state.out &&
              mv first/checkpoints state.out && RONDO_RESTART=1 stateful state.inp)");
  expect_whole_state();
}

TEST_F(Restart, FindsTheEarlierRowsInEitherPlaceOrSaysThatTheyAreLost) {
  const std::string first_part = "rm -rf state.out; stateful state.inp time.steps=8 checkpoint.every=2; cd state.out; ";
  succeeds(
      first_part +
      "rm checkpoints/.history.rows; sed -i 2s/0/7/ checkpoints/.lengths.rows; cd ..; stateful --restart state.inp");
  expect_whole_state();
  EXPECT_THAT(
      ends_with(
          2, first_part + "rm checkpoints/.history.rows; sed -i 3d history.csv; cd ..; stateful --restart state.inp"),
      HasSubstr("checkpoint.allow_lost=history"));
  succeeds("stateful --restart state.inp checkpoint.allow_lost=history");
  EXPECT_THAT(lines_of(read("state.out/history.csv")).at(1), StartsWith("8,"));
}

TEST_F(Restart, ACheckpointCostsTheSameHoweverManyStepsAreBehindIt) {
  // The shell's counts of bytes read and written include those of the children that have ended.
  const auto bytes_of = [&](int steps, int every) {
    return std::stod(succeeds(fmt::format(R"(heat heat.inp grid.cells=4,1,1 time.steps={} checkpoint.every={} \
      output.snapshot_every=0 output.history_every=1 >/dev/null && awk '/char/ {{sum += $2}} END {{print sum}}' /proc/$$/io)",
                                          steps, every)));
  };
  const auto cost_of_each = [&](int steps) { return (bytes_of(steps, 200) - bytes_of(steps, 0)) / (steps / 200.0); };
  EXPECT_LT(cost_of_each(10000), 1.2 * cost_of_each(1000));
}

struct Example {
  std::string name;
  std::string arguments;
};

class RestartOfAnExample : public StoredRun, public testing::WithParamInterface<Example> {};

TEST_P(RestartOfAnExample, GivesTheSameBits) {
  const std::string deck = GetParam().arguments + " reproducible=true output.history_every=1";
  succeeds(fmt::format(R"(rondo run -n 2 {0} time.steps=24 output.directory=whole &&
                          rondo run -n 3 {0} time.steps=17 output.directory=parts checkpoint.every=100)",
                       deck));
  EXPECT_THAT(succeeds(fmt::format("rondo run --restart -n 4 {} time.steps=24 output.directory=parts", deck)),
              HasSubstr("Finished 7 steps"));
  EXPECT_EQ(lines_of(read("whole/history.csv")).size(), 26U);
  EXPECT_EQ(read("parts/history.csv"), read("whole/history.csv"));
}

INSTANTIATE_TEST_SUITE_P(
    , RestartOfAnExample,
    testing::Values(
        Example{"Electrodes", "aperture.inp grid.cells=12,12,12 time.dt=2e-11 electrode.plate.potential=1e11*t"},
        Example{
            "AbsorbingLayers",
            "aperture.inp grid.cells=12,12,24 time.dt=2e-12 fields.solver=yee species.beam.shape=3 "
            "fields.boundary=conductor,periodic,absorbing fields.absorbing_cells=4 species.beam.inject.energy_ev=1e6"},
        Example{"ManyBlocksOfParticles", "beam_injection.inp grid.cells=16,12,20 species.beam.inject.per_cell=1200"},
        Example{"Sources", "ionisation.inp"}, Example{"Heat", "heat.inp"},
        Example{"SpectraAndVaryingSteps", "turbulence.inp grid.cells=16,16,16"}),
    [](const auto& example) { return example.param.name; });

TEST_F(Restart, PassesOverTornAndCorruptCheckpointsAndSaysSo) {
  ends_with(137, "rondo run state.inp checkpoint.every=2 checkpoint.keep=9 output.die_at=11");
  const std::string said = succeeds(R"(cd state.out/checkpoints
    head -c 999 step_00000010.h5 >step_00000012.h5.part
    truncate -s -1 step_00000010.h5
    printf '\x55' | dd of=step_00000008.h5 bs=1 seek=9000 conv=notrunc status=none
    sed -i '3s/format 3/format 7/' step_00000006.h5
    : >step_00000004.h5
    cd ../..; rondo run --restart -n 2 state.inp)");
  EXPECT_THAT(said, AllOf(HasSubstr("step_00000012.h5.part: it is torn"), HasSubstr("Resuming from step 2,")));
  EXPECT_EQ(count_of("passing over", said), 5);
  EXPECT_EQ(files_in("state.out/checkpoints/*.damaged").size(), 4U);
  expect_whole_state();
}

TEST_F(Restart, StartsAtStep0WhenThereIsNothingToResume) {
  EXPECT_THAT(
      ends_with(137, "rondo run --restart state.inp output.die_at=3"),
      AllOf(HasSubstr("no earlier results in state.out, so the run starts at step 0"), Not(HasSubstr("Resume"))));
  EXPECT_THAT(
      succeeds("rondo run --restart state.inp"),
      AllOf(HasSubstr("no whole checkpoint in state.out, so the run starts at step 0"), HasSubstr("to state.out.1")));
  expect_whole_state();
}

TEST_F(Restart, LeavesAFinishedRunAsItIs) {
  for (const std::string arguments : {"state.inp", "toy time.steps=9 toy.stop_at=3"}) {
    const std::string listing = "ls -lR --full-time";
    succeeds("rondo run " + arguments);
    const std::string before = succeeds(listing);
    EXPECT_THAT(succeeds("rondo run --restart -n 2 " + arguments),
                MatchesRegex("The run in .* has already finished, at step (12|3)\n"));
    EXPECT_EQ(succeeds(listing), before);
  }
}

TEST_F(Restart, GoesOnFromAStepThatWasShortenedToMeetTheEnd) {
  succeeds("stateful state.inp time.end=0.25 checkpoint.every=9 && stateful --restart state.inp time.steps=4");
  EXPECT_THAT(lines_of(read("state.out/history.csv")).back(), StartsWith("4,0.35,"));
}

TEST_F(Restart, RefusesAChangeOfPhysicsByName) {
  succeeds("stateful state.inp time.steps=4 checkpoint.every=4");
  const std::string history = read("state.out/history.csv");
  const auto refusal = [&](const std::string& change) {
    return ends_with(2, "rondo run --restart -n 2 state.inp output.directory=state.out " + change);
  };
  EXPECT_THAT(refusal("state.gain=2"), HasSubstr("state.gain was not given, and is now 2"));
  EXPECT_THAT(refusal("constants.slope=3"), HasSubstr("checkpoint.allow_changes=constants.slope\n"));
  EXPECT_THAT(refusal("state.initial=x"), HasSubstr("state.initial was twice * x + y, and is now x"));
  EXPECT_THAT(refusal("reproducible=no time.dt=1"), HasSubstr("checkpoint.allow_changes=reproducible,time.dt\n"));
  EXPECT_THAT(ends_with(2, "stateful --restart state.inp output.mistake=further_value"),
              HasSubstr("'rank' is not among the checkpoint's values"));
  EXPECT_THAT(ends_with(2, "toy --restart time.steps=9 output.directory=state.out"), HasSubstr("not this program's"));
  EXPECT_EQ(read("state.out/history.csv"), history);
}

TEST_F(Restart, RefusesAChangeThatWouldDoNothingOrBreakTheStateThoughItIsAllowed) {
  write("state.inp", std::string(state_deck) +
                         "tale_length = words\n[constants]\nwords = 3\nwidth = 1\n[box]\na.size = width\nb.size = 2\n");
  succeeds("stateful state.inp time.steps=4 checkpoint.every=4");
  const auto refusal = [&](const std::string& change) {
    return ends_with(2,
                     "stateful --restart state.inp output.directory=state.out "
                     "checkpoint.allow_changes=state,grid,fields,constants,box " +
                         change);
  };
  const auto breaks_state = HasSubstr("the checkpoint's state holds only under the earlier value");
  for (const char* change : {"grid.cells=8,6,5", "grid.hi=1,1,2", "grid.lo=-1,0,0",
                             "fields.boundary=periodic,neumann,periodic", "box.c.size=1"}) {
    EXPECT_THAT(refusal(change), breaks_state);
  }
  EXPECT_THAT(refusal("constants.width=2"), AllOf(HasSubstr("it changes box.a.size"), breaks_state));
  EXPECT_THAT(refusal("state.tale_length=1"),
              HasSubstr("only shapes the initial state, so the change would do nothing"));
  EXPECT_THAT(refusal("constants.words=1"), HasSubstr("initial state, through state.tale_length, so"));
  EXPECT_THAT(refusal("state.gain=2 time.steps=4"), HasSubstr("has reached its end at step 4"));
  succeeds("sed -i '/^a.size/{h;d};$G' state.inp");
  EXPECT_THAT(refusal(""), HasSubstr("the order of the [box] sections was a, b, and is now b, a"));
}

TEST_F(Restart, NamesTheKeysThatAChangedConstantLeavesAsTheyWere) {
  const std::string run = "stateful --restart state.inp output.directory=out state.tale_length=twice ";
  succeeds(run + "time.steps=2");
  EXPECT_THAT(succeeds(run + "constants.slope=2 checkpoint.allow_changes=constants"),
              HasSubstr("constants.slope changes from 1 to 2\n  state.tale_length stays as it was"));
}

TEST_F(Restart, GoesOnAllowingAConstantThatHasBeenRemoved) {
  const std::string run =
      "stateful --restart state.inp output.directory=out checkpoint.allow_changes=state,constants.g ";
  succeeds(run + "time.steps=2 constants.g=2 state.gain=g");
  for (const char* end : {"time.steps=4", "time.steps=6", "time.steps=6"}) succeeds(run + end);
}

TEST_F(Restart, TakesTheContentsOfAFileForItsValue) {
  const std::string start =
      "stateful --restart state.inp output.directory=state.out state.tale_file=tale state.gain_file=";
  succeeds("echo once >tale; echo 1 >gain; " + start + "gain time.steps=2");
  EXPECT_THAT(succeeds("mv gain same; " + start + "same time.steps=4"), HasSubstr("Resuming from step 2"));
  EXPECT_THAT(ends_with(2, "echo 2 >same; " + start + "same"), HasSubstr("allow_changes=state.gain_file\n"));
  const std::string allowed = start + "same checkpoint.allow_changes=state";
  EXPECT_THAT(ends_with(2, "echo twice >tale; " + allowed), HasSubstr("allow_lost=state.tale_file\n"));
  EXPECT_THAT(succeeds(allowed + " checkpoint.allow_lost=state.tale_file"), HasSubstr("state.gain_file changes from"));
}

TEST_F(Restart, SetsAsideTheSnapshotsThatItWillNotWriteAgain) {
  ends_with(137, "stateful state.inp checkpoint.every=5 output.snapshot_every=3 output.die_at=10");
  succeeds("stateful --restart state.inp output.snapshot_every=6 time.steps=7");
  EXPECT_THAT(files_in("state.out/snapshots"),
              ElementsAre("step_00000000.h5", "step_00000003.h5", "step_00000006.h5", "step_00000009.h5.superseded"));
}

TEST_F(Restart, TakesOtherSpellingsAndWhatIsNotPhysics) {
  succeeds(
      R"(rondo run -n 2 state.inp constants.last=4 checkpoint.every=4 grid.ranks=2,1,1 output.directory=state.out)");
  EXPECT_THAT(succeeds(R"(rondo run --restart -n 3 state.inp output.directory=state.out grid.ranks=2,1,1 time.dt=1/10 \
                            state.gain=1 'state.initial=twice*x+y' comm.wait=sleep output.snapshot_every=5)"),
              AllOf(HasSubstr("Resuming from step 4"), HasSubstr("ignored, since this restart has 3 ranks")));
  expect_whole_state();
  EXPECT_THAT(files_in("state.out/snapshots"), ElementsAre("step_00000005.h5", "step_00000010.h5"));
}

TEST_F(Restart, MakesAChangeThatIsAllowedAndKeepsTheEarlierDeck) {
  ends_with(137, "stateful state.inp checkpoint.every=2 output.snapshot_every=1 output.die_at=4");
  EXPECT_THAT(succeeds("stateful --restart state.inp time.steps=3 time.dt=1 checkpoint.allow_changes=TIME.dt "
                       "output.directory=state.out"),
              HasSubstr("time.dt changes from 0.1 to 1"));
  EXPECT_THAT(lines_of(read("state.out/history.csv")).back(), StartsWith("3,1.2,"));
  EXPECT_THAT(read("state.out/resolved_until_step_2.inp"), HasSubstr("time.dt = 0.1\n"));
  EXPECT_EQ(files_in("state.out/snapshots").back(), "step_00000003.h5.superseded");
}

TEST_F(Restart, AProgramsMistakesShowBeforeTheFirstStep) {
  EXPECT_THAT(ends_with(1, "stateful state.inp output.mistake=same_name"),
              HasSubstr("two of the fields that go into a checkpoint are named 'wave'"));
  EXPECT_THAT(ends_with(1, "rondo run -n 2 state.inp output.mistake=differing_value"),
              HasSubstr("differs between ranks"));
  EXPECT_THAT(ends_with(2, "toy time.steps=2 checkpoint.every=1"), HasSubstr("passes nothing to job.steps()"));
  EXPECT_THAT(ends_with(2, "toy time.steps=2 output.snapshot_every=1"), HasSubstr("passes nothing to job.steps()"));
  EXPECT_THAT(ends_with(2, "stateful state.inp output.snapshot_every=1 output.fields=rump"),
              HasSubstr("has no rump; it offers ramp, wave"));
  EXPECT_THAT(files_in("-d *.out"), IsEmpty());
}

}  // namespace
}  // namespace rondo::test
