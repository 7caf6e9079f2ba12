#include "app_api/balance/move_policy.hpp"

#include <algorithm>

namespace rondo::detail {
namespace {

constexpr double share_of_run = 0.05;
/// The budget of so many of the steps to come may be spent at once. A program may leave its loop at any time.
constexpr std::int64_t most_steps_borrowed = 100;
/// A step's messages and calls take as long as so many particles.
constexpr double fixed_work_of_step = 10'000;

/// Ranks that take turns on a core use each other's waits. The result is for each of the core's ranks.
double busiest_core(const StepWork& step) { return std::max(step.busiest / step.ranks_per_core, step.mean); }

}  // namespace

bool MovePolicy::is_look_due(const StepWork& step, std::optional<std::int64_t> steps_left) {
  latest_ = step;
  steps_left_ = steps_left;
  const double allowance = share_of_run * (busiest_core(step) + step.transforms + fixed_work_of_step);
  budget_ += allowance + std::max(busiest_before_move_ - busiest_core(step), 0.0);
  // What the grid could reach may have improved, so a rank that stays busier than the mean is tried again, if slowly.
  lost_ += std::max({step.busiest - reachable_ * step.mean, (step.busiest - least_gain * step.mean) / 10, 0.0});
  const double loan = allowance * static_cast<double>(std::min(steps_left.value_or(0), most_steps_borrowed));
  return lost_ > time_of_move(step.busiest) && budget_ + loan >= time_of_move(busiest_core(step)) &&
         pays(step.busiest - step.mean);
}

bool MovePolicy::pays(double saving) const {
  return !steps_left_ || saving * static_cast<double>(*steps_left_) > time_of_move(latest_.busiest);
}

void MovePolicy::note_vain_look(double busiest) { note_look(busiest, time_of_move(busiest_core(latest_)) / 2); }

void MovePolicy::note_move(double busiest) {
  note_look(busiest, time_of_move(busiest_core(latest_)));
  busiest_before_move_ = busiest_core(latest_);
}

void MovePolicy::note_look(double busiest, double cost) {
  reachable_ = busiest / latest_.mean;
  lost_ = 0;
  budget_ -= cost;
}

}  // namespace rondo::detail
