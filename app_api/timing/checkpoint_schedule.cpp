#include "app_api/timing/checkpoint_schedule.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "app_api/keys/job_keys.hpp"
#include "launch/os/stop_signals.hpp"
#include "launch/protocol/restart_variables.hpp"
#include "launch/rank/restart_support.hpp"

namespace rondo::job {
namespace {

std::atomic<bool> got_sigusr1 = false;
/// The first of the `stop_signals` to come, or 0.
std::atomic<int> stop_signal = 0;

/// Installs the handler and returns true, unless the program has one of its own.
bool catch_signal(int signal) {
  struct sigaction action = {};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) return false;
  action.sa_handler = [](int number) {
    if (number == SIGUSR1) got_sigusr1 = true;
    if (number != SIGUSR1 && stop_signal == 0) stop_signal = number;
  };
  action.sa_flags = SA_RESTART;
  return sigaction(signal, &action, nullptr) == 0;
}

const AnyKey* key_that_asks_for_checkpoints(const Parameters& parameters) {
  if (parameters[job_keys.checkpoint_every] > 0) return &job_keys.checkpoint_every;
  if (parameters[job_keys.checkpoint_every_seconds] > 0) return &job_keys.checkpoint_every_seconds;
  return parameters.has(job_keys.wall_limit) ? &job_keys.wall_limit : nullptr;
}

/// SIGUSR1 asks for a checkpoint from the moment that the program is loaded, whatever it does before `rondo::run`.
[[gnu::constructor(101)]] void catch_sigusr1() { catch_signal(SIGUSR1); }

}  // namespace

CheckpointSchedule::CheckpointSchedule(const Parameters& parameters, bool is_restart)
    : every_(parameters[job_keys.checkpoint_every]),
      every_seconds_(parameters[job_keys.checkpoint_every_seconds]),
      saves_last_step_(is_restart || key_that_asks_for_checkpoints(parameters) != nullptr),
      start_(launch::steady_seconds()) {
  if (parameters.has(job_keys.wall_limit)) wall_limit_ = parameters[job_keys.wall_limit];
  if (const char* elapsed = std::getenv(launch::elapsed_variable)) start_ -= std::strtod(elapsed, nullptr);
}

void CheckpointSchedule::require_none(const Parameters& parameters) {
  if (const AnyKey* key = key_that_asks_for_checkpoints(parameters)) {
    parameters.refuse(*key, "this program passes nothing to job.steps() that a checkpoint could keep");
  }
}

void CheckpointSchedule::begin_loop() {
  for (const int signal : launch::stop_signals()) {
    if (catch_signal(signal)) caught_signals_.push_back(signal);
  }
  step_began_ = last_saved_ = seconds_now();
}

void CheckpointSchedule::end_loop() {
  // A second signal must not cut short a stop that is under way.
  if (stop_signal != 0) return;
  for (const int signal : std::exchange(caught_signals_, {})) std::signal(signal, SIG_DFL);
}

int CheckpointSchedule::signal_that_stopped(const Communicator& world) {
  // The launcher passes any of them on as SIGTERM, which has the highest number.
  return world.allreduce(stop_signal != 0 ? stop_signal.load() : SIGTERM, Min{});
}

double CheckpointSchedule::seconds_now() const { return launch::steady_seconds() - start_; }

bool CheckpointSchedule::is_near_wall_limit(double now) const {
  // The share covers the start of the job, its end, and a first checkpoint, which has never been timed.
  constexpr double share_in_reserve = 0.05;
  return wall_limit_ && now + 2 * (longest_step_ + longest_save_) >= (1 - share_in_reserve) * *wall_limit_;
}

void CheckpointSchedule::end_step(detail::StepReduction& reduction) {
  const double now = seconds_now();
  const double step_seconds = now - std::exchange(step_began_, now);
  longest_step_ = std::max(longest_step_, step_seconds);
  const bool is_routine = every_seconds_ > 0 && now - last_saved_ >= every_seconds_;
  const CheckpointReason own = stop_signal != 0          ? CheckpointReason::termination
                               : is_near_wall_limit(now) ? CheckpointReason::wall_limit
                               : got_sigusr1             ? CheckpointReason::request
                               : is_routine              ? CheckpointReason::routine
                                                         : CheckpointReason::none;
  earlier_wish_ = std::exchange(latest_wish_, reduction.add(Wish{own, step_seconds}, Sum{}));
}

CheckpointReason CheckpointSchedule::reason_after(std::int64_t step, bool is_last, bool may_lag) {
  // Beside such a step a wait for the reduction costs nothing, and a further step could use up a scheduler's grace.
  constexpr double long_step_seconds = 1;
  const bool is_routine = (every_ > 0 && step % every_ == 0) || (is_last && saves_last_step_);
  CheckpointReason reason = is_routine ? CheckpointReason::routine : CheckpointReason::none;
  const auto take = [&](detail::Reduced<Wish>& pending) {
    const Wish wish = std::exchange(pending, {})();
    reason = std::max(reason, wish.reason);
    has_long_steps_ = wish.step_seconds > long_step_seconds;
  };
  if (earlier_wish_) take(earlier_wish_);
  // A checkpoint answers the latest wish too, which would otherwise ask for a second one.
  if (!may_lag || has_long_steps_ || reason != CheckpointReason::none) take(latest_wish_);
  return reason;
}

void CheckpointSchedule::note_saved() {
  last_saved_ = seconds_now();
  longest_save_ = std::max(longest_save_, last_saved_ - std::exchange(step_began_, last_saved_));
  got_sigusr1 = false;
}

}  // namespace rondo::job
