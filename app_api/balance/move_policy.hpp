#pragma once

#include <cstdint>
#include <optional>

#include <rondo/balance.hpp>

namespace rondo::detail {

/// A smaller gain is lost to the longer borders of uneven boxes.
inline constexpr double least_gain = 1.03;

/// What all ranks agree that a step was like, in particles.
struct StepWork {
  double busiest = 0;
  double mean = 0;
  double transforms = 0;
  double ranks_per_core = 1;
};

/// Decides when a grid looks for new subdomains. It counts and never times, so a run repeats.
///
/// A look is due once the ranks have waited for the busiest as long as a move takes. The load may shift again at once,
/// so looks and moves also keep to a budget: a twentieth of the run, and what the last move has saved since.
class MovePolicy {
 public:
  explicit MovePolicy(const MoveCost& cost) : cost_(cost) {}

  /// Tells whether to look. One of the two notes must then follow.
  bool is_look_due(const StepWork& step, std::optional<std::int64_t> steps_left);
  /// Tells whether to move to subdomains that save so much in each step.
  bool pays(double saving) const;

  // Each takes the work of the busiest rank on the subdomains that the grid then has.

  void note_vain_look(double busiest);
  void note_move(double busiest);

 private:
  double time_of_move(double busiest) const { return cost_.fixed + cost_.steps * (busiest + latest_.transforms); }
  void note_look(double busiest, double cost);

  MoveCost cost_;
  StepWork latest_;
  std::optional<std::int64_t> steps_left_;
  /// The busiest rank's share over the mean that the last look left.
  double reachable_ = 1;
  /// The wait for the busiest since then, beyond that share.
  double lost_ = 0;
  double budget_ = 0;
  /// The time of the busiest core before the last move.
  double busiest_before_move_ = 0;
};

}  // namespace rondo::detail
