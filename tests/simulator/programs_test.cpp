// Random programs against a sequential model. RONDO_TEST_SEED is the first seed, and RONDO_TEST_SEEDS how many.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <set>

#include "tests/simulator/programs/trial.hpp"
#include "tests/simulator/scale.hpp"

namespace rondo::sim {
namespace {

void try_seeds(Flaw flaw) {
  const int first = from_environment("RONDO_TEST_SEED", 0);
  const int count = from_environment("RONDO_TEST_SEEDS", 500);
  std::size_t processes = 0;
  std::size_t steps = 0;
  std::int64_t audits = 0;
  int convictions = 0;
  for (int seed = first; seed < first + count; ++seed) {
    const Trial trial(seed, flaw);
    const std::vector<std::string> faults = trial.faults();
    ASSERT_TRUE(faults.empty()) << fmt::format("{}\n{}\n\nReplay it with RONDO_TEST_SEED={} RONDO_TEST_SEEDS=1",
                                               fmt::join(faults, "\n"), trial.program().listing(), seed);
    for (const Script& script : trial.program().scripts) {
      processes += script.process ? 1 : 0;
      steps += script.steps_done;
    }
    audits += trial.outcome().audits;
    convictions += trial.outcome().ending == Ending::convicted ? 1 : 0;
  }
  fmt::print("{} programs: {} processes, {} steps, {} audits, {} convictions\n", count, processes, steps, audits,
             convictions);
}

TEST(RandomPrograms, ThatAreCorrectGetTheModelsResultsAndAreNeverAccused) { try_seeds(Flaw::none); }

TEST(RandomPrograms, WithADeadlockAreCaughtAndNoConvictEverMovesAgain) { try_seeds(Flaw::deadlock); }

TEST(RandomPrograms, ThatLoseARankGetNoWrongDataAndNeverHangInSilence) { try_seeds(Flaw::death); }

TEST(RandomPrograms, ReplayFromTheirSeeds) {
  std::set<std::uint64_t> traces;
  for (int seed = 0; seed < 30; ++seed) {
    for (const Flaw flaw : {Flaw::none, Flaw::deadlock, Flaw::death}) {
      // The first stays alive, so that the second has other addresses.
      const Trial first(seed, flaw);
      const Trial second(seed, flaw);
      EXPECT_EQ(first.outcome().trace, second.outcome().trace) << "seed " << seed;
      EXPECT_EQ(first.outcome().report, second.outcome().report) << "seed " << seed;
      traces.insert(first.outcome().trace);
    }
  }
  EXPECT_GT(traces.size(), 80);
}

}  // namespace
}  // namespace rondo::sim
