#pragma once

#include <array>

#include "app_api/particles/higuera_cary.hpp"

// The Kokkos kernels and the vector kernels share this arithmetic, from which a species gets its size and emittance.

namespace rondo::detail {

/// The weighted sums. Those with x or u have one for each axis, from the number here on.
enum Moment { of_u = 0, of_xx = 3, of_xu = 6, of_uu = 9, of_energy = 12, of_one = 13, of_x = 14 };
inline constexpr int moment_count = 17;
using MomentSums = std::array<double, moment_count>;

/// Positions and momenta count from a point near their means, so a small bunch far from zero keeps its digits.
struct MomentOrigin {
  double position[3];
  double momentum[3];
  /// A position below the cut counts as one period higher.
  double cut[3];
  double period[3];
};

/// Calls `add(number, term)` for each of a particle's terms.
template <class Add>
RONDO_KERNEL_FUNCTION void add_moment_terms(const double (&position)[3], const double (&momentum)[3], double weight,
                                            const MomentOrigin& origin, const Add& add) {
  const double square = fma(momentum[0], momentum[0], fma(momentum[1], momentum[1], momentum[2] * momentum[2]));
  add(of_energy, weight * square / (sqrt(fma(square, inverse_c_squared, 1.0)) + 1));
  add(of_one, weight);
  for (int axis = 0; axis < 3; ++axis) {
    const double x =
        position[axis] + (position[axis] < origin.cut[axis] ? origin.period[axis] : 0) - origin.position[axis];
    const double u = momentum[axis] - origin.momentum[axis];
    add(of_x + axis, weight * x);
    add(of_u + axis, weight * u);
    add(of_xx + axis, weight * x * x);
    add(of_xu + axis, weight * x * u);
    add(of_uu + axis, weight * u * u);
  }
}

}  // namespace rondo::detail
