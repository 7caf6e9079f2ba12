#include "app_api/sources/juettner_scale.hpp"

#include <algorithm>
#include <cmath>

namespace rondo::detail {
namespace {

/// This keeps its digits near 0, where a cold gas has all of its values.
double cosh_minus_1(double x) { return 2 * std::pow(std::sinh(x / 2), 2); }

}  // namespace

JuettnerScale::JuettnerScale(double theta, double power)
    : theta_(theta), power_(power), cosh_of_mode_(std::hypot(1, power * theta)) {
  // The outermost tangents run on until they have fallen below round-off.
  constexpr double last_fall = 45;
  const double spacing = std::sqrt(theta / cosh_of_mode_) / 2;
  const int middle = static_cast<int>(tangents_.size()) / 2;
  double area = 0;
  for (int i = -middle; i <= middle; ++i) {
    const double touch = i * spacing;
    const double slope = -power * cosh_minus_1(touch) - cosh_of_mode_ * std::sinh(touch) / theta;
    const double from = touch - (i == -middle ? last_fall / slope : spacing / 2);
    const double width = touch + (i == middle ? -last_fall / slope : spacing / 2) - from;
    const double log_height = log_density(touch) + slope * (from - touch);
    area += std::exp(log_height) * (slope == 0 ? width : std::expm1(slope * width) / slope);
    tangents_[i + middle] = {from, width, log_height, slope, area};
  }
}

double JuettnerScale::log_density(double distance) const {
  return power_ * (distance - std::sinh(distance)) - cosh_of_mode_ * cosh_minus_1(distance) / theta_;
}

std::optional<double> JuettnerScale::attempt(double quantile, double height) const {
  const double wanted = quantile * tangents_.back().area;
  const auto* const part = std::ranges::lower_bound(tangents_.begin(), tangents_.end() - 1, wanted, {}, &Tangent::area);
  const double before = part == tangents_.begin() ? 0 : part[-1].area;
  const double share = (wanted - before) / (part->area - before);
  const double along =
      part->slope == 0 ? share * part->width : std::log1p(share * std::expm1(part->slope * part->width)) / part->slope;
  const double distance = part->from + along;
  if (std::log(height) + part->log_height_at_start + part->slope * along > log_density(distance)) return std::nullopt;
  return (cosh_of_mode_ + power_ * theta_) * std::exp(distance);
}

double JuettnerScale::area() const {
  const double sinh_of_mode = power_ * theta_;
  return tangents_.back().area * std::exp(power_ * (std::asinh(sinh_of_mode) - sinh_of_mode / (cosh_of_mode_ + 1)));
}

}  // namespace rondo::detail
