#pragma once

#include <array>
#include <optional>

namespace rondo::detail {

/// A Maxwell-Jüttner gas is a mixture of normal distributions. With theta = kT / mc^2 in its rest frame, and the gamma
/// v of that frame U, the momenta u = gamma v are
///
///     u = w U + sqrt(w theta) c n,
///
/// where n is a standard normal vector and ln w has the density w^2 exp(-cosh(ln w) / theta). Integrating over w gives
/// exp(-(Gamma gamma - U.u / c^2) / theta). That is the boosted gas at one time of the laboratory, in which particles
/// that fly along the drift are denser than those that fly against it. The power 1 in place of 2 divides it by gamma.
///
/// This class draws w, by rejection from tangents to the logarithm of its density, which is concave.
class JuettnerScale {
 public:
  /// Theta must be above 0.
  JuettnerScale(double theta, double power);

  /// Takes two values of the open unit interval. About 99% of the attempts give a w, and that rises with `quantile`, so
  /// even quantiles give a quiet start.
  std::optional<double> attempt(double quantile, double height) const;
  /// Returns the area under the tangents, in a unit that depends on theta alone.
  double area() const;

 private:
  /// A part of the envelope, along the distance of ln w from its most likely value.
  struct Tangent {
    double from;
    double width;
    double log_height_at_start;
    double slope;
    /// This is the area under this part and all before it.
    double area;
  };

  double log_density(double distance) const;

  double theta_;
  double power_;
  double cosh_of_mode_;
  std::array<Tangent, 17> tangents_{};
};

}  // namespace rondo::detail
