#pragma once

#include <cmath>

#include <rondo/constants.hpp>
#include <rondo/vec3.hpp>

#include "app_api/particles/higuera_cary.hpp"

// Momenta are per mass: u = gamma v.

namespace rondo::detail {

KOKKOS_INLINE_FUNCTION double lorentz_factor_squared(Vec3 u) { return 1 + dot(u, u) * inverse_c_squared; }
KOKKOS_INLINE_FUNCTION double lorentz_factor(Vec3 u) { return sqrt(lorentz_factor_squared(u)); }

KOKKOS_INLINE_FUNCTION Vec3 velocity_of(Vec3 u) { return u * (1 / lorentz_factor(u)); }

/// (gamma - 1) c^2, in a form that keeps its digits at low speed.
KOKKOS_INLINE_FUNCTION double kinetic_energy_per_mass(Vec3 u) { return dot(u, u) / (lorentz_factor(u) + 1); }

}  // namespace rondo::detail
