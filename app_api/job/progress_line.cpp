#include "app_api/job/progress_line.hpp"

#include <fmt/format.h>

#include <cmath>

#include "launch/report/quantities.hpp"

namespace rondo::job {
namespace {

std::string progress_text(std::int64_t step, std::int64_t last_step, double steps_per_second) {
  const std::string rate = steps_per_second < 1     ? launch::as_duration(1 / steps_per_second) + "/step"
                           : steps_per_second < 100 ? fmt::format("{:.1f} steps/s", steps_per_second)
                                                    : fmt::format("{:.0f} steps/s", steps_per_second);
  const double seconds_left = std::ceil(static_cast<double>(last_step - step) / steps_per_second);
  return fmt::format("step {} of {}, {}, {} left", step, last_step, rate, launch::as_duration(seconds_left));
}

}  // namespace

void ProgressLine::start(std::int64_t step) {
  shown_step_ = step;
  shown_at_ = std::chrono::steady_clock::now();
}

void ProgressLine::show(std::int64_t step, std::int64_t last_step) {
  constexpr double seconds_between_lines = 0.25;
  // The rate forgets the past over about this long, since steps slow down as a beam fills its box.
  constexpr double seconds_remembered = 3;

  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - shown_at_).count();
  if (seconds < seconds_between_lines || step == shown_step_) return;
  const double latest = static_cast<double>(step - shown_step_) / seconds;
  const double weight = steps_per_second_ == 0 ? 1 : seconds / (seconds + seconds_remembered);
  steps_per_second_ += weight * (latest - steps_per_second_);
  runtime_.show_progress(progress_text(step, last_step, steps_per_second_));
  start(step);
}

}  // namespace rondo::job
