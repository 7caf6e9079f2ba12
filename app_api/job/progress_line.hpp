#pragma once

#include <chrono>
#include <cstdint>

#include <rondo/runtime.hpp>

namespace rondo::job {

/// Shows the step, the rate and the time that is left, a few times a second. Rank 0 alone calls `show`.
class ProgressLine {
 public:
  explicit ProgressLine(Runtime& runtime) : runtime_(runtime) {}

  /// The step loop begins now, after this step.
  void start(std::int64_t step);
  void show(std::int64_t step, std::int64_t last_step);

 private:
  Runtime& runtime_;
  std::int64_t shown_step_ = 0;
  std::chrono::steady_clock::time_point shown_at_;
  /// This is 0 until the first line is shown.
  double steps_per_second_ = 0;
};

}  // namespace rondo::job
