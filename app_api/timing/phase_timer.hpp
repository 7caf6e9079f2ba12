#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include <rondo/runtime.hpp>

namespace rondo::job {

struct PhaseTime {
  std::string name;
  double seconds = 0;
  /// This part of `seconds` was spent waiting for other ranks.
  double seconds_waited = 0;
};

/// Charges every moment of a rank's time to one phase, the innermost, and tells the runtime which that is.
class PhaseTimer {
 public:
  /// Time outside any phase counts as "set-up" at first.
  explicit PhaseTimer(Runtime& runtime);

  void enter(std::string_view name);
  void leave();
  /// From now on, time outside any phase counts as "other".
  void end_set_up();

  /// Returns the mean over the ranks so far, for rank 0's phases. Any that rank 0 never entered count as "other".
  /// Collective.
  std::vector<PhaseTime> mean_over_ranks();

 private:
  using Clock = std::chrono::steady_clock;

  void charge_innermost();
  void announce_innermost();
  std::size_t index_of(std::string_view name);

  Runtime& runtime_;
  std::vector<PhaseTime> phases_;
  /// These are the indices of the open phases in `phases_`, outermost first. There is always one.
  std::vector<std::size_t> open_;
  Clock::time_point charged_until_ = Clock::now();
  double waiting_charged_;
};

}  // namespace rondo::job
