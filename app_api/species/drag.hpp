#pragma once

#include <rondo/detail/added_forces.hpp>

namespace rondo::detail {

KOKKOS_INLINE_FUNCTION Matrix3 plus_identity(Matrix3 matrix) {
  for (int axis = 0; axis < 3; ++axis) matrix.columns[axis][axis] += 1;
  return matrix;
}

/// By how much the mean acceleration during a kick differs from the first, when it changes with the momentum at these
/// slopes. With A = slopes * time, the mean is (exp(A) - 1) / A times the first, which is exact for a linear drag of
/// any strength.
KOKKOS_INLINE_FUNCTION Vec3 change_by_drag(const Matrix3& slopes, Vec3 acceleration, double time) {
  double size = 0;
  for (const Vec3 column : slopes.columns) size = fmax(size, fabs(column.x) + fabs(column.y) + fabs(column.z));
  if (size == 0) return {};

  // A drag that is undone grows exponentially, so a backward kick follows it for one e-fold at most.
  if (time < 0) time = fmax(time, -1 / size);
  constexpr int most_halvings = 1100;
  int halvings = 0;
  for (; size * fabs(time) > 0.25 && halvings < most_halvings; ++halvings) time /= 2;

  Matrix3 exponent = slopes * time;
  Matrix3 mean = plus_identity(Matrix3());
  for (int term = 10; term > 1; --term) mean = plus_identity(exponent * mean * (1.0 / term));
  for (; halvings > 0; --halvings) {
    mean = mean * plus_identity(exponent * mean * 0.5);
    exponent = exponent * 2;
  }
  return mean * acceleration - acceleration;
}

/// The mean of a particle's `electric` acceleration and its added force per mass during a kick.
KOKKOS_INLINE_FUNCTION Vec3 mean_acceleration(const AddedForce& added, double mass, Vec3 momentum, Vec3 electric,
                                              Vec3 magnetic, double time) {
  const Vec3 first = electric + added.force / mass;
  const Vec3 mean = first + change_by_drag(added.slopes * (1 / mass), first + magnetic, time);
  const bool is_friction = dot(added.force, momentum) < 0 && dot(added.reversed, momentum) > 0;
  if (!is_friction || time <= 0) return mean;

  // A friction that does not fade as the particle slows, such as Coulomb's, is far from linear. It can stop a particle,
  // but not throw it back.
  const Vec3 after = momentum + (mean + magnetic) * time;
  const double steepness = -dot(momentum, added.slopes * momentum) / -dot(added.force, momentum);
  return steepness > 0.5 || dot(after, momentum) > 0 ? mean : -momentum / time - magnetic;
}

}  // namespace rondo::detail
