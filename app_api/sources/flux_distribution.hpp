#pragma once

#include <vector>

#include "app_api/sources/juettner_scale.hpp"
#include "app_api/sources/sampler.hpp"

namespace rondo::detail {

/// The momenta u = gamma v with which a drifting gas, normal in u, crosses a plane. The gas is weighted by its speed
/// along the normal, u_n / gamma.
///
/// 1 / gamma is proportional to the integral of exp(-r^2 gamma^2) over r > 0, and for each r that factor only narrows
/// the normal distribution. So r is drawn first, and then u from the narrower gas weighted by u_n, whose components are
/// independent. This is exact, and takes about the same time at any energy and spread.
class FluxDistribution {
 public:
  /// The drift is along the normal and not negative. Both are in m/s.
  FluxDistribution(int axis, double drift, Vec3 spread);

  /// The momentum's component along the normal is not negative.
  Vec3 draw(const Sampler& sampler, std::uint64_t number) const;

 private:
  /// A step of a staircase that lies above the density of r.
  struct EnvelopeStep {
    double from;
    double to;
    double height;
    /// This is the area under this step and all before it.
    double area;
  };

  /// Returns the factor by which r divides the variance along an axis, and along the normal also the drift.
  double narrowing(double r, int axis) const;
  /// The density is not normalised. It falls as r rises.
  double density_of(double r) const;
  double draw_r(const Sampler& sampler, std::uint64_t number) const;

  int axis_;
  double drift_;
  Vec3 spread_;
  std::vector<EnvelopeStep> envelope_;
};

/// The momenta with which a drifting Maxwell-Jüttner gas crosses a plane.
///
/// The gas over gamma is a mixture of normal distributions, whose scale w has the power 1. Each counts with its flux,
/// which is at most w U + sqrt(w theta / 2 pi) c. So w is drawn from the powers 2 and 3/2, and kept in proportion to
/// the true flux.
class JuettnerFlux {
 public:
  /// The drift is the gamma v of the gas along the normal, in m/s, and not negative. Theta is kT / mc^2, and above 0.
  JuettnerFlux(int axis, double drift, double theta);

  /// The momentum's component along the normal is not negative.
  Vec3 draw(const Sampler& sampler, std::uint64_t number) const;

 private:
  int axis_;
  double drift_;
  double spread_;
  JuettnerScale of_drift_;
  JuettnerScale of_spread_;
  double share_of_drift_;
};

}  // namespace rondo::detail
