#include "app_api/job/timeline.hpp"

#include <algorithm>
#include <cmath>

#include "app_api/job/job_keys.hpp"

namespace rondo::job {
namespace {

/// A step that misses the end by this part of dt has missed it through round-off.
constexpr double sliver = 1e-6;

}  // namespace

Timeline::Timeline(const Parameters& parameters) : step_{.dt = parameters[job_keys.dt]}, origin_(step_) {
  // A program's default for one of the two gives way when the deck has the other.
  const bool deck_decides = parameters.given(job_keys.steps) || parameters.given(job_keys.end);
  const auto counts = [&](const AnyKey& key) { return deck_decides ? parameters.given(key) : parameters.has(key); };
  if (counts(job_keys.end)) end_ = parameters[job_keys.end];
  // With neither, this reports the key as missing.
  if (counts(job_keys.steps) || !end_) steps_ = parameters[job_keys.steps];
}

std::int64_t Timeline::last_step() const {
  constexpr double never = 1e18;
  const double left = end_ ? std::min(std::ceil((*end_ - step_.time) / origin_.dt - sliver), never) : never;
  const std::int64_t by_time = step_.number + static_cast<std::int64_t>(left);
  return std::min(by_time, steps_.value_or(by_time));
}

void Timeline::set_dt(double dt) {
  if (dt != origin_.dt) origin_ = {step_.number, step_.time, dt};
}

void Timeline::advance() {
  const double start = step_.time;
  ++step_.number;
  step_.dt = origin_.dt;
  step_.time = origin_.time + static_cast<double>(step_.number - origin_.number) * step_.dt;
  if (!end_ || step_.time < *end_ - sliver * step_.dt) return;
  if (step_.time > *end_ + sliver * step_.dt) step_.dt = *end_ - start;
  step_.time = *end_;
}

}  // namespace rondo::job
