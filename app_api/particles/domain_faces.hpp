#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include <rondo/particles.hpp>

// Points and particles at the faces of the domain.

namespace rondo::detail {

/// The coordinate of a face along its own axis.
inline double position_of(Face face, const Geometry& geometry) {
  return (is_high(face) ? geometry.hi() : geometry.lo())[axis_of(face)];
}

inline Vec3 onto_face(Vec3 point, Face face, const Geometry& geometry) {
  point[axis_of(face)] = position_of(face, geometry);
  return point;
}

KOKKOS_INLINE_FUNCTION bool is_finite_point(Vec3 point) { return fabs(point.x + point.y + point.z) <= DBL_MAX; }

KOKKOS_INLINE_FUNCTION Vec3 wrapped_into_domain(Vec3 point, const Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) {
    const double lo = geometry.lo()[axis];
    const double hi = geometry.hi()[axis];
    if (lo <= point[axis] && point[axis] <= hi) continue;
    const double image = point[axis] - (hi - lo) * floor((point[axis] - lo) / (hi - lo));
    point[axis] = image < lo ? lo : image > hi ? hi : image;
  }
  return point;
}

/// Reflects a particle between the two walls of an axis, as often as it has crossed one.
inline void fold_path(Particle& particle, const Geometry& geometry, int axis) {
  const double lo = geometry.lo()[axis];
  const double hi = geometry.hi()[axis];
  double& position = particle.position[axis];
  if (!geometry.has_walls(axis) || (lo <= position && position <= hi)) return;
  // This lies between -length and length, and is negative after an odd number of bounces.
  const double unfolded = std::remainder(position - lo, 2 * (hi - lo));
  position = std::min(lo + std::abs(unfolded), hi);
  if (unfolded < 0) particle.momentum[axis] = -particle.momentum[axis];
}

/// Folds the particle's path back into the domain along every axis.
inline void reflect_off_walls(Particle& particle, const Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) fold_path(particle, geometry, axis);
}

}  // namespace rondo::detail
