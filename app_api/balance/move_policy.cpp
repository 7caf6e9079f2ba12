#include "app_api/balance/move_policy.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace rondo::detail {
namespace {

constexpr std::size_t steps_compared = 7;
constexpr double share_of_run = 0.04;
/// A smaller change of a step's time is lost in the noise, or to the longer borders of uneven boxes.
constexpr double least_change = 0.03;
/// A move is expected to take this many steps until one has been timed.
constexpr double steps_of_first_move = 5;
/// Attempts that gain nothing take one part in so many of a run.
constexpr double pause_per_failure = 100;
/// One measurement that noise has spoilt must not end all balancing.
constexpr double least_yield = 0.25;
/// Looks at the first subdomains take one part in so many of what those might save.
constexpr double loss_per_look = 5;

double imbalance_of(const TimedStep& step) { return step.work.busiest - step.mean_work; }

}  // namespace

template <class Measure>
double MovePolicy::median(const Measure& measure) const {
  std::array<double, steps_compared> values{};
  std::ranges::transform(steps_, values.begin(), measure);
  std::ranges::sort(values);
  return values[steps_compared / 2];
}

double MovePolicy::step_seconds() const { return median(&TimedStep::seconds); }

double MovePolicy::seconds_per_work() const {
  return median([](const TimedStep& step) {
    return step.busy_seconds_of_busiest / std::max(step.work.busiest + step.work.transforms, 1.0);
  });
}

double MovePolicy::excess_seconds() const {
  return std::max(median([](const TimedStep& step) { return step.busy_seconds_of_busiest - step.mean_busy_seconds; }),
                  0.0);
}

double MovePolicy::stretch() const {
  const double mean_busy = median(&TimedStep::mean_busy_seconds);
  return mean_busy > 0 ? std::max((step_seconds() - excess_seconds()) / mean_busy, 1.0) : 1;
}

double MovePolicy::saving(const StepWork& proposed) const {
  const StepWork& now = steps_.back().work;
  // The rate includes what a step costs without any work, so it errs high. The measured excess does not.
  const double rate = seconds_per_work();
  return std::min(rate * (now.busiest - proposed.busiest), excess_seconds()) +
         rate * stretch() * (now.transforms - proposed.transforms);
}

double MovePolicy::expected_cost() const { return move_cost_.value_or(steps_of_first_move * step_seconds()); }

bool MovePolicy::pays(Action look, const StepWork& found) const {
  const double gain = look == Action::look_at_first ? saving(found) + *hidden_seconds_ : saving(found) * yield_;
  if (gain <= least_change * step_seconds()) return false;
  if (look == Action::look_at_first) return gain * horizon_ > expected_cost();
  // The load goes on shifting as it does now, and that wears the gain down to nothing.
  const double mean_rise = (steps_.back().mean_work - steps_.front().mean_work) / (steps_compared - 1);
  const double drift = std::max(seconds_per_work() * (median(&TimedStep::rise) - mean_rise), 0.0);
  const double lasting = drift > 0 ? std::min(horizon_, gain / drift) : horizon_;
  return (gain - drift * lasting / 2) * lasting > 2 * expected_cost();
}

MovePolicy::Action MovePolicy::after_step(const TimedStep& step, const StepWork& ideal,
                                          std::optional<std::int64_t> steps_left) {
  ++steps_done_;
  // A run of unknown length is expected to go on for as long as it has gone.
  horizon_ = static_cast<double>(steps_left.value_or(steps_done_));
  budget_ += share_of_run * step.seconds;
  pause_seconds_ -= step.seconds;
  if (steps_.size() == steps_compared) steps_.pop_front();
  steps_.push_back(step);
  if (steps_.size() < steps_compared) return Action::stay;
  if (trial_) return end_trial();

  if (kept_) budget_ += std::clamp(kept_->seconds - step_seconds(), 0.0, kept_->expected_saving);
  possible_saving_ = saving(ideal);
  const double budget = budget_ + share_of_run * step_seconds() * static_cast<double>(steps_left.value_or(0));
  const bool is_paused = pause_seconds_ > 0 && possible_saving_ <= 2 * possible_saving_at_pause_;
  // The steps that follow a poor move lose some time too, before it is taken back.
  const bool is_affordable = budget >= expected_cost() + step_seconds();
  if (!is_paused && is_affordable && pays(Action::look_for_new, ideal)) return Action::look_for_new;
  if (!hidden_seconds_ || budget < -expected_cost() || !pays(Action::look_at_first, ideal)) return Action::stay;
  loss_until_look_ -= possible_saving_ + *hidden_seconds_;
  return loss_until_look_ <= 0 ? Action::look_at_first : Action::stay;
}

MovePolicy::Action MovePolicy::end_trial() {
  const Trial before = *std::exchange(trial_, {});
  const double now = step_seconds();
  // Transforms plan anew, and new arrays get their pages, in the first steps after a move.
  const double settling = std::max(steps_[0].seconds + steps_[1].seconds - 2 * now, 0.0);
  *move_cost_ += settling;
  // A load that has grown meanwhile would have slowed the old subdomains too.
  const double growth = std::max(median(&TimedStep::mean_work) / before.mean_work, 1.0);
  const double measured = before.seconds * growth - now;
  budget_ += std::min(measured, std::max(before.expected_saving, 0.0)) * steps_compared - settling;
  // The load has drifted on between the two sets of steps, which is no fault of the move.
  const double drifted = before.seconds_per_work * (median(imbalance_of) - before.imbalance);
  const double counted = before.expected_saving - drifted;
  if (!before.is_return && counted > least_change * now) yield_ = std::clamp(measured / counted, least_yield, 1.0);
  const double gain = measured + yield_ * drifted;

  const double shortfall = before.expected_saving - gain;
  former_hidden_seconds_ = before.is_return ? std::max(-shortfall, 0.0) : before.hidden_seconds;
  hidden_seconds_ = std::max(before.hidden_seconds.value_or(0) + shortfall, 0.0);
  if (before.is_return) hidden_seconds_.reset();
  loss_until_look_ = *move_cost_;

  const bool has_gained = gain > least_change * now;
  if (has_gained && before.expected_saving > 0) kept_ = before;
  // After a return, the moves that led away from the first subdomains are not repeated at once.
  if (!has_gained || before.is_return) note_failure(*move_cost_ + std::max(-gain, 0.0) * steps_compared);
  return -gain > least_change * now && -gain * horizon_ > *move_cost_ ? Action::move_back : Action::stay;
}

void MovePolicy::note_failure(double seconds) {
  pause_seconds_ = std::max(pause_seconds_, 0.0) + pause_per_failure * seconds;
  possible_saving_at_pause_ = possible_saving_;
}

void MovePolicy::note_vain_look(Action look, double seconds) {
  budget_ -= seconds;
  if (look == Action::look_for_new) return note_failure(seconds);
  loss_until_look_ = loss_per_look * seconds;
}

void MovePolicy::note_move(Action look, const StepWork& found, double seconds) {
  trial_ = {.seconds = step_seconds(),
            .mean_work = std::max(median(&TimedStep::mean_work), 1.0),
            .seconds_per_work = seconds_per_work(),
            .imbalance = median(imbalance_of) - (steps_.back().work.busiest - found.busiest),
            .expected_saving = saving(found),
            .is_return = look == Action::look_at_first,
            .hidden_seconds = hidden_seconds_};
  move_cost_ = seconds;
  pause_seconds_ = 0;
  start_afresh(seconds);
}

void MovePolicy::note_move_back(double seconds) {
  // Its first steps settle as those of the move did.
  const double cost = std::max(seconds, *move_cost_);
  hidden_seconds_ = former_hidden_seconds_;
  note_failure(cost);
  start_afresh(cost);
}

void MovePolicy::start_afresh(double seconds) {
  budget_ -= seconds;
  steps_.clear();
  kept_.reset();
}

}  // namespace rondo::detail
