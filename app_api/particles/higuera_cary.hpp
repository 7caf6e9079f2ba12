#pragma once

#include <cmath>

#include <rondo/constants.hpp>

#include "app_api/array/kernel_function.hpp"

// The Kokkos kernels and the vector kernels share this arithmetic. A `Vector` has the members x, y and z. Momenta are
// per mass: u = gamma v.

namespace rondo::detail {

inline constexpr double inverse_c_squared = 1 / (constants::c * constants::c);

template <class Vector>
RONDO_KERNEL_FUNCTION double fused_dot(Vector a, Vector b) {
  return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z));
}

template <class Vector>
RONDO_KERNEL_FUNCTION Vector fused_cross(Vector a, Vector b) {
  return {fma(a.y, b.z, -a.z * b.y), fma(a.z, b.x, -a.x * b.z), fma(a.x, b.y, -a.y * b.x)};
}

/// Returns a * factor + b.
template <class Vector>
RONDO_KERNEL_FUNCTION Vector fused_sum(Vector a, double factor, Vector b) {
  return {fma(a.x, factor, b.x), fma(a.y, factor, b.y), fma(a.z, factor, b.z)};
}

/// The momentum after half a kick, a magnetic rotation and the other half (Higuera and Cary, Phys. Plasmas 24, 052104).
/// The rotation uses the Lorentz factor of the mean momentum, so electric and magnetic forces that cancel do so
/// exactly. `acceleration` is the force per mass, and `gyration` is q B / m. A negative time undoes a positive one.
template <class Vector>
RONDO_KERNEL_FUNCTION Vector higuera_cary(Vector u, Vector acceleration, Vector gyration, double time) {
  const double half = time / 2;
  u = fused_sum(acceleration, half, u);
  const Vector turn{gyration.x * half, gyration.y * half, gyration.z * half};
  const double turn_squared = fused_dot(turn, turn);
  const double along = fused_dot(u, turn) * (1 / constants::c);
  const double half_excess = (fma(fused_dot(u, u), inverse_c_squared, 1.0) - turn_squared) / 2;
  const double gamma_squared = half_excess + sqrt(fma(half_excess, half_excess, fma(along, along, turn_squared)));
  // The usual tangent is `turn` over gamma. In this form, the one division need not wait for the second root.
  const Vector midway = fused_sum(u, sqrt(gamma_squared), fused_cross(u, turn));
  u = fused_sum(fused_cross(midway, turn), 2 / (gamma_squared + turn_squared), u);
  return fused_sum(acceleration, half, u);
}

}  // namespace rondo::detail
