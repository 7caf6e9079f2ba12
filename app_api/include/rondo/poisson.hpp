#pragma once

#include <rondo/fft.hpp>

namespace rondo {

/// The potential of the wall at each end of each axis, in V. Axes without walls ignore theirs.
struct WallPotentials {
  Vec3 lo{};
  Vec3 hi{};
};

/// Solves the second-order finite-difference form of div grad phi = -rho / epsilon0 directly, to round-off.
/// With no wall on any axis, the mean of rho is removed and that of phi is zero. Making and using it are collective.
class Poisson {
 public:
  explicit Poisson(const Grid& grid, const WallPotentials& walls = {});

  /// Sets the potential at the nodes and fills its halo. A node where walls meet gets the mean of their potentials.
  void solve(const Field<double>& charge_density, Field<double>& potential);

 private:
  Fft fft_;
  WallPotentials walls_;
};

}  // namespace rondo
