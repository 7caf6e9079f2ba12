#include <random>

#include "tests/app_api/storage/stored_run.hpp"

namespace rondo::test {
namespace {

using Crashes = StoredRun;

/// RONDO_TEST_FULL_BEAM=1 runs the deck as it is.
TEST_F(Crashes, TheBeamSurvives20KillsWithItsHistoryByteForByte) {
  const std::string deck = fmt::format(
      "beam_injection.inp reproducible=true {}",
      std::getenv("RONDO_TEST_FULL_BEAM") != nullptr ? "" : "grid.cells=16,16,32 species.beam.inject.per_cell=4");
  succeeds(fmt::format("rondo run -n 2 {} output.directory=whole", deck));

  const std::string start =
      fmt::format("rondo run --restart -n $ranks {} output.directory=parts checkpoint.every=7", deck);
  std::mt19937 random(std::random_device{}());
  std::string said;
  for (int kill = 0; kill < 20; ++kill) {
    // A kill comes a moment after the history has so many rows. For every third, the ranks are first caught inside a
    // checkpoint. It takes the launcher, or else the ranks.
    const std::string moment = kill % 3 == 0 ? R"sh(
      torn() { compgen -G 'parts/checkpoints/*.part' >/dev/null; }
      until torn && kill -STOP $pids && torn; do kill -CONT $pids || break; done)sh"
                                             : fmt::format("sleep 0.00{}", random() % 10);
    said += ends_with(137, fmt::format(R"sh(
      rm -f log; ranks={}; {} >log & await 1 'Resuming\|step 0' log; pids=$(pgrep -P "$(pgrep -P $!)"); await {} . parts/history.csv
      {}; kill -KILL {}; wait $!; status=$?; cat log; exit $status)sh",
                                       1 + (5 * kill) % 8, start, 3 + 2 * kill + random() % 2, moment,
                                       kill % 2 == 0 ? "$!" : "$pids"));
  }
  said += succeeds("ranks=3; " + start);
  EXPECT_GE(count_of("Resuming from step", said), 10) << said;
  EXPECT_EQ(lines_of(read("whole/history.csv")).size(), 62U);
  EXPECT_EQ(read("parts/history.csv"), read("whole/history.csv")) << said;
  EXPECT_GE(count_of("it is torn", said), 2) << said;
}

using Retries = StoredRun;

TEST_F(Retries, ResumeAfterARankDies) {
  const std::string said = succeeds("rondo run -n 3 --retries 1 state.inp checkpoint.every=5 output.die_at=8");
  EXPECT_THAT(said, AllOf(HasSubstr("died of SIGKILL in step 8"), HasSubstr("rondo: retry 1 of 1\n"),
                          HasSubstr("Resuming from step 5")));
  expect_whole_state();
}

TEST_F(Retries, NeverResumeAnEarlierRun) {
  succeeds("stateful state.inp checkpoint.every=1 state.gain=2 output.directory=state.out");
  EXPECT_THAT(succeeds("rondo run -n 2 --retries 1 state.inp output.die_at=2"), Not(HasSubstr("Resuming")));
  expect_whole_state();
}

TEST_F(Retries, RunOut) {
  EXPECT_EQ(count_of("tried", ends_with(139, "rondo run -n 1 --retries 2 sh -c 'echo tried; kill -SEGV $$'")), 3);
}

TEST_F(Retries, AreNotForWhatWouldOnlyComeAgain) {
  const std::string start = "rondo run -n 2 --retries 3 ";
  EXPECT_THAT(ends_with(2, start + "state.inp grid.cels=1"), Not(HasSubstr("retry")));
  EXPECT_THAT(ends_with(1, start + "state.inp checkpoint.every=1 output.throw_at=3"), Not(HasSubstr("retry")));
  EXPECT_THAT(ends_with(1, start + "state.inp checkpoint.every=1 output.deadlock_at=3"),
              AllOf(HasSubstr("deadlock"), Not(HasSubstr("retry"))));
  EXPECT_THAT(ends_with(255, start + "sh -c 'exit 255'"), Not(HasSubstr("retry")));
  EXPECT_THAT(ends_with(124, start + "--timeout 0.2 sleep 60"), Not(HasSubstr("retry")));
  EXPECT_THAT(
      ends_with(143,
                start + "state.inp output.pause_at=2 >log & await 2 paused log; kill $!; sleep 0.5; touch go; wait $!"),
      Not(HasSubstr("retry")));
}

class LostNode : public BedTest {
 protected:
  /// Does `harm` to a job on three hosts during step 8.
  Outcome run_with(std::string_view harm) const {
    write("state.inp", state_deck);
    return run_in_bed(3, fmt::format(R"sh(
      rondo run --rsh bed-rsh --host h1:2,h2:2,h3:1 -n 5 --host-timeout 2 --retries 1 state.inp checkpoint.every=5 output.pause_at=8 >log &
      await 5 paused log; {}; touch go; wait $!; echo $?
      stateful state.inp output.directory=whole >/dev/null && cmp {{whole,state.out}}/history.csv && grep -o 'Finished.*ranks' log)sh",
                                     harm));
  }
};

TEST_F(LostNode, IsLeftOutIfItHasGoneDark) {
  const Outcome job = run_with("ip link set to-h1 nomaster");
  EXPECT_THAT(job.out, MatchesRegex("0\nFinished 7 steps in .* on 3 ranks\n")) << job;
  EXPECT_THAT(job.err, HasSubstr("retry 1 of 1, without h1"));
}

TEST_F(LostNode, IsUsedAgainIfOnlyItsAgentDied) {
  const Outcome job = run_with("kill -KILL $(ps -o ppid= $(pgrep -n stateful))");
  EXPECT_THAT(job.out, MatchesRegex("0\nFinished 7 steps in .* on 5 ranks\n")) << job;
}

class SlurmStep : public BedTest {
 protected:
  SlurmStep() : BedTest("slurm") {}
};

TEST_F(SlurmStep, OfPlainSrunWritesACheckpointOnSigterm) {
  write("state.inp", state_deck);
  const Outcome job = run_in_bed(2, R"sh(
    srun --mpi=pmi2 -N 2 -n 2 stateful state.inp output.pause_at=5 >log &
    await 2 paused log; scancel --signal=TERM "$(squeue -h -o %i)"; sleep 3; touch go; wait $!; echo $?; ls state.out/checkpoints)sh");
  EXPECT_EQ(job.out, "143\nstep_00000005.h5\n") << job;
  EXPECT_LT(elapsed, std::chrono::seconds(100)) << "the job has waited out its grace";
}

}  // namespace
}  // namespace rondo::test
