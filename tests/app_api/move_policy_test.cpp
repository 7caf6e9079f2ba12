// These cases run the policy on a made-up beam, with given times.

#include "app_api/balance/move_policy.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

namespace rondo::test {
namespace {

using detail::MovePolicy;

/// Particles on a line from 0 to 1, each of which takes a second.
struct MadeUpRun {
  /// Gives the particles below a point, in a step.
  std::function<double(double point, int step)> below;
  int ranks = 12;
  int steps = 600;
  /// The time of a step on any rank, without its particles.
  double fixed_seconds = 100;
  double move_seconds = 0;
  /// Ranks take turns if there are more of them than cores.
  int cores = ranks;
  /// What the policy cannot foresee: each step takes this much longer once the first cuts are left.
  double penalty = 0;
  bool knows_length = true;

  struct Outcome {
    double seconds = 0;
    int moves = 0;
  };

  std::vector<double> loads(const std::vector<double>& cuts, int step) const {
    std::vector<double> all(ranks);
    for (int rank = 0; rank < ranks; ++rank) all[rank] = below(cuts[rank + 1], step) - below(cuts[rank], step);
    return all;
  }

  std::vector<double> even_cuts(int step) const {
    std::vector<double> cuts{0};
    for (int rank = 1; rank < ranks; ++rank) {
      double point = 0;
      for (double jump = 0.5; jump > 1e-6; jump /= 2)
        point += below(point + jump, step) < below(1, step) * rank / ranks ? jump : 0;
      cuts.push_back(point);
    }
    cuts.push_back(1);
    return cuts;
  }

  detail::TimedStep timed(const std::vector<double>& cuts, int step, double extra) const {
    const std::vector<double> now = loads(cuts, step);
    const std::vector<double> before = loads(cuts, step - 1);
    const double busiest = std::ranges::max(now);
    const double mean = below(1, step) / ranks;
    double rise = 0;
    for (int rank = 0; rank < ranks; ++rank) rise = std::max(rise, now[rank] - before[rank]);
    const double seconds = std::max(busiest + fixed_seconds, (mean + fixed_seconds) * ranks / cores) + extra;
    return {{busiest}, mean, rise, seconds, mean + fixed_seconds, busiest + fixed_seconds};
  }

  Outcome run(bool balances) const {
    std::vector<double> first(ranks + 1);
    for (int rank = 0; rank <= ranks; ++rank) first[rank] = 1.0 * rank / ranks;
    std::vector<double> cuts = first;
    std::vector<double> former;
    MovePolicy policy;
    Outcome outcome;
    for (int step = 1; step <= steps; ++step) {
      const detail::TimedStep report = timed(cuts, step, cuts == first ? 0 : penalty);
      outcome.seconds += report.seconds;
      const auto left = knows_length ? std::optional<std::int64_t>(steps - step) : std::nullopt;
      const MovePolicy::Action action = policy.after_step(report, {report.mean_work}, left);
      if (!balances || action == MovePolicy::Action::stay) continue;
      const bool is_return = action == MovePolicy::Action::look_at_first;
      const detail::StepWork found{is_return ? std::ranges::max(loads(first, step)) : report.mean_work};
      if (action == MovePolicy::Action::move_back) {
        cuts = former;
        policy.note_move_back(move_seconds);
      } else if (policy.pays(action, found)) {
        former = std::exchange(cuts, is_return ? first : even_cuts(step));
        policy.note_move(action, found, move_seconds);
      } else {
        outcome.seconds += move_seconds / 10;
        policy.note_vain_look(action, move_seconds / 10);
        continue;
      }
      outcome.seconds += move_seconds;
      ++outcome.moves;
    }
    return outcome;
  }

  double slowdown() const { return run(true).seconds / run(false).seconds; }
};

/// A beam whose front crosses the line in 270 steps.
double injected_below(double point, int step) { return 24'000 * std::min(point, step / 270.0); }

/// A bunch that fills a twentieth of the line, and moves by `speed` in each step.
std::function<double(double, int)> bunch_below(double speed) {
  return
      [speed](double point, int step) { return 24'000 * std::clamp((point - 0.01 - speed * step) / 0.05, 0.0, 1.0); };
}

TEST(MovePolicy, NeverSlowsARunByATenth) {
  for (const auto& below : {std::function(injected_below), bunch_below(0), bunch_below(3e-4), bunch_below(1.5e-3)}) {
    for (const auto& [ranks, cores] : {std::pair{2, 2}, {12, 12}, {40, 40}, {12, 2}, {40, 2}, {4, 1}}) {
      for (const int steps : {30, 120, 600}) {
        for (const double steps_per_move : {0.5, 2.0, 5.0}) {
          for (const double penalty : {0.0, 0.3}) {
            MadeUpRun run{.below = below, .ranks = ranks, .steps = steps, .fixed_seconds = 1000, .cores = cores};
            const double step_seconds = run.run(false).seconds / steps;
            run.move_seconds = steps_per_move * step_seconds;
            run.penalty = penalty * step_seconds;
            EXPECT_LT(run.slowdown(), 1.1)
                << below(0.1, 100) << " " << ranks << " ranks, " << cores << " cores, " << steps << " steps, "
                << steps_per_move << " for a move, penalty " << penalty;
          }
        }
      }
    }
  }
}

TEST(MovePolicy, MovesOnceForALoadThatStays) {
  for (const bool knows_length : {true, false}) {
    const MadeUpRun run{.below = bunch_below(0), .move_seconds = 50'000, .knows_length = knows_length};
    EXPECT_EQ(run.run(true).moves, 1);
    // A balanced step takes 9% of the time. A run of unknown length first saves up for the move, in 150 steps.
    EXPECT_LT(run.slowdown(), knows_length ? 0.11 : 0.33);
  }
}

TEST(MovePolicy, FollowsADriftingLoadLessOftenIfMovesAreDear) {
  MadeUpRun run{.below = bunch_below(1e-4), .move_seconds = 5000};
  const int cheap_moves = run.run(true).moves;
  EXPECT_LT(run.slowdown(), 0.2);
  run.move_seconds *= 16;
  EXPECT_THAT(run.run(true).moves, testing::AllOf(testing::Gt(1), testing::Lt(cheap_moves / 2)));
  EXPECT_LT(run.slowdown(), 0.5);
}

TEST(MovePolicy, StaysWhereTheGainWouldBeGoneBeforeItHadPaid) {
  const MadeUpRun crowded{.below = injected_below, .ranks = 80, .fixed_seconds = 500, .move_seconds = 1e5, .cores = 2};
  EXPECT_EQ(crowded.run(true).moves, 0);
  const MadeUpRun short_run{.below = bunch_below(0), .steps = 10, .move_seconds = 1e5};
  EXPECT_EQ(short_run.run(true).moves, 0);
}

TEST(MovePolicy, TakesBackAMoveThatHurtsAndWaitsLongBeforeTheNext) {
  const MadeUpRun run{.below = bunch_below(0), .move_seconds = 1e5, .penalty = 30'000};
  EXPECT_EQ(run.run(true).moves, 2);
  EXPECT_LT(run.slowdown(), 1.02);
}

}  // namespace
}  // namespace rondo::test
