#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include <rondo/communicator.hpp>
#include <rondo/key.hpp>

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

  /// This is collective, so the ranks agree though their clocks differ and a signal reaches them at different times.
  CheckpointReason after_step(const Communicator& world, std::int64_t step, bool is_last);
  /// Call this once the checkpoint that `after_step` asked for is written.
  void note_saved();
  /// A stop has to wait for files that are written while the run goes on, and that take so long.
  void note_write_time(double seconds) { longest_save_ = std::max(longest_save_, seconds); }
  /// The signal behind a `CheckpointReason::termination`. This is collective too.
  static int signal_that_stopped(const Communicator& world);

 private:
  using Clock = std::chrono::steady_clock;

  /// Returns the seconds since the job's first attempt began.
  double seconds_now() const;
  bool is_near_wall_limit(double now) const;

  std::int64_t every_;
  double every_seconds_;
  std::optional<double> wall_limit_;
  /// A checkpoint of the last step lets a finished run be taken further.
  bool saves_last_step_;
  std::vector<int> caught_signals_;

  Clock::time_point start_ = Clock::now();
  double seconds_before_start_ = 0;
  double step_began_ = 0;
  double last_saved_ = 0;
  double longest_step_ = 0;
  double longest_save_ = 0;
};

}  // namespace rondo::job
