#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace rondo::detail {

/// The two parts of a step that depend on the subdomains, in particles.
struct StepWork {
  /// This is the work of the rank that has most.
  double busiest = 0;
  double transforms = 0;
};

/// What all ranks agree that a step was like.
struct TimedStep {
  StepWork work;
  double mean_work = 0;
  /// The most by which the work of a rank has grown since the step before.
  double rise = 0;
  double seconds = 0;
  /// The time without waits: the mean of the ranks, and that of the one with most work.
  double mean_busy_seconds = 0;
  double busy_seconds_of_busiest = 0;
};

/// Decides when a grid moves. It is given all times, and neither reads a clock nor communicates.
///
/// A move must be expected to save twice its cost before the load drifts or the run ends. All that balancing costs
/// comes out of a budget: 4% of the run, and what moves were measured to save. As much again is kept for undoing moves.
/// One is taken back if the steps after it are slower than those before. The grid also returns to its first subdomains,
/// which are those of a run without moves, once they would be faster.
class MovePolicy {
 public:
  /// Looking means finding out what the work would be, on new subdomains or on the first ones.
  enum class Action { stay, look_for_new, look_at_first, move_back };

  /// `ideal` is what no subdomains could beat.
  Action after_step(const TimedStep& step, const StepWork& ideal, std::optional<std::int64_t> steps_left);

  /// How many times as long as one rank's own share a piece of work takes that all ranks do. It exceeds 1 where ranks
  /// take turns on a core, or wait for the network.
  double stretch() const;
  /// Whether to move to what a look has found.
  bool pays(Action look, const StepWork& found) const;

  // One of these three must follow each action but `stay`, with the time that the action took.

  void note_vain_look(Action look, double seconds);
  void note_move(Action look, const StepWork& found, double seconds);
  void note_move_back(double seconds);

 private:
  /// The steps before a move.
  struct Trial {
    double seconds;
    double mean_work;
    double seconds_per_work;
    /// By how much the busiest rank's work would have exceeded the mean in those steps, had the move come before them.
    double imbalance;
    /// What the counts said that each step would save.
    double expected_saving;
    bool is_return;
    std::optional<double> hidden_seconds;
  };

  template <class Measure>
  double median(const Measure& measure) const;
  double step_seconds() const;
  double seconds_per_work() const;
  double excess_seconds() const;
  /// Returns the seconds that each step would save, by the counts.
  double saving(const StepWork& proposed) const;
  double expected_cost() const;
  Action end_trial();
  void note_failure(double seconds);
  void start_afresh(double seconds);

  /// These are the latest steps on the present subdomains. Medians over them leave out steps that wrote a file.
  std::deque<TimedStep> steps_;
  std::int64_t steps_done_ = 0;
  /// The steps for which a move can be counted on.
  double horizon_ = 0;
  /// The saving that ideal subdomains would give now.
  double possible_saving_ = 0;

  /// The seconds that balancing may still spend, without those that the steps to come will add.
  double budget_ = 0;
  /// The seconds of the last move, with the look before it and what it added to the first steps after it.
  std::optional<double> move_cost_;
  /// The last move is on trial until enough steps have followed it. If it is kept, its savings add to the budget.
  std::optional<Trial> trial_;
  std::optional<Trial> kept_;
  /// The part of its expected saving that the last move gave. The next is expected to give as much.
  double yield_ = 1;
  /// After an attempt that gained nothing, the next waits for this long, or until twice as much could be saved.
  double pause_seconds_ = 0;
  double possible_saving_at_pause_ = 0;

  /// How much longer a step takes than on the first subdomains, beyond what the counts explain. It is empty on those.
  std::optional<double> hidden_seconds_;
  /// The same for the subdomains before the last move.
  std::optional<double> former_hidden_seconds_;
  /// The first subdomains are looked at again when they might have saved this much more.
  double loss_until_look_ = 0;
};

}  // namespace rondo::detail
