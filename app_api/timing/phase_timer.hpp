#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <rondo/runtime.hpp>

namespace rondo::job {

struct PhaseTime {
  double seconds_worked() const { return seconds - seconds_waited; }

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

  // These three are of this rank, and leave out the set-up if it has ended. The first two are as of the last change of
  // phase or `mean_over_ranks`.
  PhaseTime since_set_up() const;
  std::span<const PhaseTime> phases_after_set_up() const {
    return std::span(phases_).subspan(open_.front() == 0 ? 0 : 1);
  }
  /// The time for which the rank's threads could have run, and had no core. It is all the time if the kernel does not
  /// say.
  double seconds_without_core() const;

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
  /// The sums over all phases when the set-up ended.
  PhaseTime set_up_;
  std::optional<double> without_core_at_start_;
};

}  // namespace rondo::job
