#include "app_api/sources/flux_distribution.hpp"

#include <boost/math/tools/roots.hpp>

#include <algorithm>
#include <cmath>

#include <rondo/constants.hpp>

namespace rondo::detail {
namespace {

constexpr double root_of_two_pi = std::numbers::sqrt2 / std::numbers::inv_sqrtpi;

double bell_curve(double d) { return std::exp(-d * d / 2); }

/// Returns the integral of s exp(-(s - mean)^2 / 2) over s > mean + d.
double flux_above(double d, double mean) {
  return bell_curve(d) + mean * std::sqrt(std::numbers::pi / 2) * std::erfc(d / std::numbers::sqrt2);
}

/// Returns the quantile of the distribution s exp(-(s - mean)^2 / 2) over s > 0.
double flux_quantile(double probability, double mean) {
  const double wanted = (1 - probability) * flux_above(-mean, mean);
  const auto miss_and_slope = [&](double d) {
    return std::pair(flux_above(d, mean) - wanted, -(mean + d) * bell_curve(d));
  };
  const double guess = std::clamp(normal_quantile(probability) + 1 / (1 + mean), -mean / 2, 9.0);
  std::uintmax_t iterations = 100;
  return mean + boost::math::tools::newton_raphson_iterate(miss_and_slope, guess, std::max(-mean, -10.0), 10.0, 30,
                                                           iterations);
}

}  // namespace

FluxDistribution::FluxDistribution(int axis, double drift, Vec3 spread) : axis_(axis), drift_(drift), spread_(spread) {
  if (spread == Vec3{}) return;
  // The density is flat well below 1 / gamma, and past r = 6 it is below round-off.
  const double gamma = std::hypot(1, drift / constants::c, std::hypot(spread.x, spread.y, spread.z) / constants::c);
  EnvelopeStep envelope_step{0, 0.25 / gamma, 0, 0};
  while (envelope_step.from < 6) {
    envelope_step.height = density_of(envelope_step.from);
    envelope_step.area += envelope_step.height * (envelope_step.to - envelope_step.from);
    envelope_.push_back(envelope_step);
    envelope_step.from = std::exchange(envelope_step.to, 1.25 * envelope_step.to);
  }
}

double FluxDistribution::narrowing(double r, int axis) const {
  const double width = r * spread_[axis] / constants::c;
  return 1 + 2 * width * width;
}

double FluxDistribution::density_of(double r) const {
  const double along = narrowing(r, axis_);
  const double drift = drift_ / constants::c;
  const double density = std::exp(-r * r * (1 + drift * drift / along)) /
                         (along * std::sqrt(narrowing(r, (axis_ + 1) % 3) * narrowing(r, (axis_ + 2) % 3)));
  if (spread_[axis_] == 0) return density;
  const double mean = drift_ / (spread_[axis_] * std::sqrt(along));
  return density * flux_above(-mean, mean);
}

double FluxDistribution::draw_r(const Sampler& sampler, std::uint64_t number) const {
  for (int attempt = 0;; ++attempt) {
    const Vec3 draws = sampler.trial(number, attempt);
    const EnvelopeStep& envelope_step =
        *std::ranges::lower_bound(envelope_, draws.x * envelope_.back().area, {}, &EnvelopeStep::area);
    const double r = std::lerp(envelope_step.from, envelope_step.to, draws.y);
    if (!(draws.z * envelope_step.height > density_of(r))) return r;
  }
}

Vec3 FluxDistribution::draw(const Sampler& sampler, std::uint64_t number) const {
  Vec3 momentum;
  momentum[axis_] = drift_;
  if (envelope_.empty()) return momentum;

  const double r = draw_r(sampler, number);
  const Vec3 draws = sampler.momentum(number);
  for (int axis = 0; axis < 3; ++axis) {
    if (spread_[axis] == 0) continue;
    const double factor = narrowing(r, axis);
    const double spread = spread_[axis] / std::sqrt(factor);
    momentum[axis] =
        spread * (axis == axis_ ? flux_quantile(draws[axis], drift_ / factor / spread) : normal_quantile(draws[axis]));
  }
  return momentum;
}

JuettnerFlux::JuettnerFlux(int axis, double drift, double theta)
    : axis_(axis),
      drift_(drift),
      spread_(constants::c * std::sqrt(theta)),
      of_drift_(theta, 2),
      of_spread_(theta, 1.5) {
  const double drifting = root_of_two_pi * drift * of_drift_.area();
  share_of_drift_ = drifting / (drifting + spread_ * of_spread_.area());
}

Vec3 JuettnerFlux::draw(const Sampler& sampler, std::uint64_t number) const {
  for (int attempt = 0;; attempt += 2) {
    const Vec3 trial = sampler.trial(number, attempt);
    const std::optional<double> scale = (trial.x < share_of_drift_ ? of_drift_ : of_spread_).attempt(trial.y, trial.z);
    if (!scale) continue;
    const double spread = spread_ * std::sqrt(*scale);
    const double mean = drift_ * *scale / spread;
    if (sampler.trial(number, attempt + 1).x * (1 + root_of_two_pi * mean) > flux_above(-mean, mean)) continue;

    Vec3 momentum = sampler.momentum(number);
    for (int axis = 0; axis < 3; ++axis) {
      momentum[axis] = spread * (axis == axis_ ? flux_quantile(momentum[axis], mean) : normal_quantile(momentum[axis]));
    }
    return momentum;
  }
}

}  // namespace rondo::detail
