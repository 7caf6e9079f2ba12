#pragma once

#include <rondo/particles.hpp>

namespace rondo::detail {

/// A 3 by 3 matrix.
struct Matrix3 {
  KOKKOS_FUNCTION Vec3 operator*(Vec3 v) const { return columns[0] * v.x + columns[1] * v.y + columns[2] * v.z; }
  KOKKOS_FUNCTION Matrix3 operator*(double s) const { return {{columns[0] * s, columns[1] * s, columns[2] * s}}; }
  KOKKOS_FUNCTION Matrix3 operator*(const Matrix3& m) const {
    return {{*this * m.columns[0], *this * m.columns[1], *this * m.columns[2]}};
  }

  Vec3 columns[3]{};
};

/// The sum of a program's forces on one particle, and its derivatives by the particle's momentum.
struct AddedForce {
  Vec3 force{};
  Matrix3 slopes{};
  /// This is the force at the opposite momentum, which tells a friction from other forces.
  Vec3 reversed{};
};

template <class Force>
void add_forces(const Particles& particles, std::int64_t first, double time, const Storage<AddedForce>& sums,
                const Force& force) {
  const ParticleView view = particles.view();
  Kokkos::parallel_for(
      "added force", Range(first, particles.size()), KOKKOS_LAMBDA(std::int64_t p) {
        const Vec3 momentum = view.momentum(p);
        const Vec3 value = force(view, p, time);
        const double nudge = 1e-6 * fmax(sqrt(dot(momentum, momentum)), 1.0);
        AddedForce& sum = sums(p - first);
        sum.force += value;
        for (int axis = 0; axis < 3; ++axis) {
          Vec3 nearby = momentum;
          nearby[axis] += nudge;
          view.set_momentum(p, nearby);
          sum.slopes.columns[axis] += (force(view, p, time) - value) / nudge;
        }
        view.set_momentum(p, -momentum);
        sum.reversed += force(view, p, time);
        view.set_momentum(p, momentum);
      });
}

}  // namespace rondo::detail
