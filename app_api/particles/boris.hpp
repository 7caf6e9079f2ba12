#pragma once

#include <cmath>

#include <rondo/constants.hpp>
#include <rondo/vec3.hpp>

// Momenta are per mass: u = gamma v.

namespace rondo::detail {

KOKKOS_INLINE_FUNCTION double lorentz_factor(Vec3 u) {
  return sqrt(1 + dot(u, u) * (1 / (constants::c * constants::c)));
}

KOKKOS_INLINE_FUNCTION Vec3 velocity_of(Vec3 u) { return u * (1 / lorentz_factor(u)); }

/// (gamma - 1) c^2, in a form that keeps its digits at low speed.
KOKKOS_INLINE_FUNCTION double kinetic_energy_per_mass(Vec3 u) { return dot(u, u) / (lorentz_factor(u) + 1); }

/// The momentum after half an electric kick, a magnetic rotation and the other half. `impulse` is q dt / m, and a
/// negative one undoes a positive one.
KOKKOS_INLINE_FUNCTION Vec3 boris(Vec3 u, Vec3 electric, Vec3 magnetic, double impulse) {
  const Vec3 half_kick = electric * (impulse / 2);
  u += half_kick;
  const Vec3 tangent = magnetic * (impulse / 2 / lorentz_factor(u));
  u += cross(u + cross(u, tangent), tangent) * (2 / (1 + dot(tangent, tangent)));
  return u + half_kick;
}

}  // namespace rondo::detail
