#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <rondo/communicator.hpp>
#include <rondo/key.hpp>

#include "app_api/grid/step_reduction.hpp"

namespace rondo::job {

/// Why a checkpoint is due. Where several hold, the last of them counts.
enum class CheckpointReason { none, routine, request, wall_limit, termination };

/// Decides when checkpoints are written.
class CheckpointSchedule {
 public:
  CheckpointSchedule(const Parameters& parameters, bool is_restart);

  /// Refuses a deck that asks for checkpoints.
  static void require_none(const Parameters& parameters);

  /// Between these two calls, each of `launch::stop_signals` asks for a checkpoint and a stop.
  void begin_loop();
  void end_loop();

  // Each step calls these two, before and after it starts its reduction. They are collective, so the ranks agree though
  // their clocks differ and a signal reaches them at different times.
  void end_step(detail::StepReduction& reduction);
  /// If it `may_lag` and the steps are short, it goes by the signals and the clocks of the step before.
  CheckpointReason reason_after(std::int64_t step, bool is_last, bool may_lag);

  /// Call this once the checkpoint that was due is written.
  void note_saved();
  /// A stop has to wait for files that are written while the run goes on, and that take so long.
  void note_write_time(double seconds) { longest_save_ = std::max(longest_save_, seconds); }
  /// The signal behind a `CheckpointReason::termination`. This is collective too.
  static int signal_that_stopped(const Communicator& world);

 private:
  /// What a rank's signals and clock say at the end of a step, or the most that those of any rank do.
  struct Wish {
    friend Wish operator+(const Wish& a, const Wish& b) {
      return {std::max(a.reason, b.reason), std::max(a.step_seconds, b.step_seconds)};
    }

    CheckpointReason reason = CheckpointReason::none;
    double step_seconds = 0;
  };

  /// Returns the seconds since the job's first attempt began.
  double seconds_now() const;
  bool is_near_wall_limit(double now) const;

  std::int64_t every_;
  double every_seconds_;
  std::optional<double> wall_limit_;
  /// A checkpoint of the last step lets a finished run be taken further.
  bool saves_last_step_;
  std::vector<int> caught_signals_;

  detail::Reduced<Wish> earlier_wish_;
  detail::Reduced<Wish> latest_wish_;
  bool has_long_steps_ = false;

  /// This is when the job's first attempt began, on the rank's clock.
  double start_;
  double step_began_ = 0;
  double last_saved_ = 0;
  double longest_step_ = 0;
  double longest_save_ = 0;
};

}  // namespace rondo::job
