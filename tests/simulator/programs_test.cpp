// Random programs against a sequential model. RONDO_TEST_SEED is the first seed, and RONDO_TEST_SEEDS how many.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <set>

#include "tests/simulator/programs/trial.hpp"
#include "tests/simulator/scale.hpp"

namespace rondo::sim {
namespace {

void try_seeds(Fault fault) {
  const int first = from_environment("RONDO_TEST_SEED", 0);
  const int count = from_environment("RONDO_TEST_SEEDS", 500);
  std::size_t processes = 0;
  std::size_t steps = 0;
  std::int64_t queries = 0;
  int deadlocks = 0;
  for (int seed = first; seed < first + count; ++seed) {
    const Trial trial(seed, fault);
    const std::vector<std::string> errors = trial.errors();
    ASSERT_TRUE(errors.empty()) << fmt::format("{}\n{}\n\nReplay it with RONDO_TEST_SEED={} RONDO_TEST_SEEDS=1",
                                               fmt::join(errors, "\n"), trial.program().listing(), seed);
    for (const Script& script : trial.program().scripts) {
      processes += script.process ? 1 : 0;
      steps += script.steps_done;
    }
    queries += trial.outcome().queries;
    deadlocks += trial.outcome().ending == Ending::deadlocked ? 1 : 0;
  }
  fmt::print("{} programs: {} processes, {} steps, {} queries, {} deadlocks\n", count, processes, steps, queries,
             deadlocks);
}

TEST(RandomPrograms, ThatAreCorrectGetTheModelsResultsAndAreNeverReported) { try_seeds(Fault::none); }

TEST(RandomPrograms, WithADeadlockAreCaughtAndNoReportedRankEverMovesAgain) { try_seeds(Fault::deadlock); }

TEST(RandomPrograms, ThatLoseARankGetNoWrongDataAndNeverHangInSilence) { try_seeds(Fault::death); }

TEST(RandomPrograms, ReplayFromTheirSeeds) {
  std::set<std::uint64_t> traces;
  for (int seed = 0; seed < 30; ++seed) {
    for (const Fault fault : {Fault::none, Fault::deadlock, Fault::death}) {
      // The first stays alive, so that the second has other addresses.
      const Trial first(seed, fault);
      const Trial second(seed, fault);
      EXPECT_EQ(first.outcome().trace, second.outcome().trace) << "seed " << seed;
      EXPECT_EQ(first.outcome().report, second.outcome().report) << "seed " << seed;
      traces.insert(first.outcome().trace);
    }
  }
  EXPECT_GT(traces.size(), 80);
}

}  // namespace
}  // namespace rondo::sim
