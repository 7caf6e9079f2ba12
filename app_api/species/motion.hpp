#pragma once

#include <rondo/detail/linear_shapes.hpp>
#include <rondo/shape.hpp>
#include <rondo/species.hpp>

#include "app_api/particles/kinematics.hpp"
#include "app_api/species/drag.hpp"

namespace rondo::detail {

/// What acts on the particles of a chunk.
struct ChunkForces {
  KOKKOS_FUNCTION Vec3 kick(int i, Vec3 momentum, double time) const {
    return higuera_cary(momentum, acceleration[i], gyration[i], time);
  }

  ChunkVectors acceleration;
  ChunkVectors gyration;
};

/// The equations of motion of one species at one time, as kernels capture them.
class Motion {
 public:
  /// For the particles from `first` on, which must lie in this rank's cells.
  Motion(const Species& species, const Surroundings& around, std::int64_t first = 0);

  bool is_magnetised() const { return is_magnetised_; }

  /// All that acts during a kick of this length.
  KOKKOS_FUNCTION void gather(Chunk chunk, double time, ChunkForces& forces) const {
    gather_fields(chunk, forces);
    if (added_forces_.size() == 0) return;
    for (int i = 0; i < chunk.length; ++i) forces.acceleration.set(i, with_added_forces(chunk, i, forces, time));
  }

  /// One particle's momentum after a kick, in what `gather_fields` has given.
  KOKKOS_FUNCTION Vec3 kicked(Chunk chunk, int i, const ChunkForces& fields, double time) const {
    const Vec3 acceleration =
        added_forces_.size() == 0 ? fields.acceleration[i] : with_added_forces(chunk, i, fields, time);
    return higuera_cary(particles_.momentum(chunk.first + i), acceleration, fields.gyration[i], time);
  }

  /// Raises `highest` to the chunk's highest gyrofrequency, if that is above `threshold`.
  KOKKOS_FUNCTION void note_gyrofrequency(Chunk chunk, const ChunkForces& forces, double threshold,
                                          double* highest) const {
    if (!is_magnetised_) return;
    // Nothing gyrates where the electric field is the stronger, as it is within a beam.
    const auto squared = [&](int i) {
      return dot(forces.gyration[i], forces.gyration[i]) -
             dot(forces.acceleration[i], forces.acceleration[i]) * (1 / (constants::c * constants::c));
    };
    const auto gamma_squared = [&](int i) { return lorentz_factor_squared(particles_.momentum(chunk.first + i)); };
    std::int64_t above = 0;
    for (int i = 0; i < chunk.length; ++i) above += squared(i) > threshold * threshold * gamma_squared(i);
    if (above == 0) return;
    double most = 0;
    for (int i = 0; i < chunk.length; ++i) most = fmax(most, squared(i) / gamma_squared(i));
    Kokkos::atomic_fetch_max(highest, sqrt(most));
  }

  /// Interpolation does not vectorise, so it goes first and leaves loops that do.
  KOKKOS_FUNCTION void gather_fields(Chunk chunk, ChunkForces& forces) const {
    if (!electric_) {
      for_each_in(chunk, [&](int i) { set(forces, i, {}, {}); });
    } else if (order_ == 1) {
      interpolate_linear(chunk, forces);
    } else if (order_ == 2) {
      interpolate<2>(chunk, forces);
    } else {
      interpolate<3>(chunk, forces);
    }
    for_each_in(chunk, [&](int i) {
      set(forces, i, (forces.acceleration[i] + uniform_electric_) * charge_per_mass_,
          (forces.gyration[i] + uniform_magnetic_) * charge_per_mass_);
    });
    add_own(chunk, own_electric_, forces.acceleration);
    add_own(chunk, own_magnetic_, forces.gyration);
  }

  KOKKOS_FUNCTION Vec3 drift(Vec3 position, Vec3 velocity, double time) const {
    for (int axis = 0; axis < 3; ++axis) position[axis] += velocity[axis] * (mobility_[axis] * time);
    return position;
  }

 private:
  KOKKOS_FUNCTION static void set(ChunkForces& forces, int i, Vec3 electric, Vec3 magnetic) {
    forces.acceleration.set(i, electric);
    forces.gyration.set(i, magnetic);
  }

  [[gnu::flatten, gnu::noinline]] KOKKOS_FUNCTION void interpolate_linear(Chunk chunk,
                                                                          ChunkForces& __restrict forces) const {
    const LinearShapes shapes(geometry_, electric_.array.layout, particles_, chunk);
    if (!is_yee_) {
      const auto from_nodes = [&](const Vec3* field, ChunkVectors& values) {
        if (field == nullptr) return for_each_in(chunk, [&](int i) { values.set(i, {}); });
        for (int i = 0; i < chunk.length; ++i) values.set(i, shapes.interpolate<Centring::nodes>(i, field));
      };
      from_nodes(magnetic_.array.data, forces.gyration);
      if (!is_on_edges_) return from_nodes(electric_.array.data, forces.acceleration);
      for (int i = 0; i < chunk.length; ++i)
        forces.acceleration.set(i, shapes.interpolate<Centring::edges>(i, electric_.array.data));
      return;
    }
    for (int i = 0; i < chunk.length; ++i) {
      set(forces, i, shapes.interpolate<Centring::edges>(i, electric_.array.data),
          shapes.interpolate<Centring::faces>(i, magnetic_.array.data));
    }
  }

  template <int Order>
  [[gnu::flatten, gnu::noinline]] KOKKOS_FUNCTION void interpolate(Chunk chunk, ChunkForces& __restrict forces) const {
    if (!is_yee_) {
      for (int i = 0; i < chunk.length; ++i) {
        const Shape<Order> shape(geometry_, particles_.position(chunk.first + i));
        set(forces, i,
            is_on_edges_ ? shape.template interpolate<Centring::edges>(electric_) : shape.interpolate(electric_),
            !magnetic_ ? Vec3{} : shape.interpolate(magnetic_));
      }
      return;
    }
    // The two are on one grid, and saying so lets them share their offsets.
    const FieldView<const Vec3> magnetic{{magnetic_.array.data, electric_.array.layout}};
    for (int i = 0; i < chunk.length; ++i) {
      const Shape<Order> shape(geometry_, particles_.position(chunk.first + i));
      set(forces, i, shape.template interpolate<Centring::edges>(electric_),
          shape.template interpolate<Centring::faces>(magnetic));
    }
  }

  KOKKOS_FUNCTION void add_own(Chunk chunk, const Storage<Vec3>& values, ChunkVectors& sums) const {
    if (values.size() == 0) return;
    for (int i = 0; i < chunk.length; ++i) sums.set(i, sums[i] + values(chunk.first - first_ + i) * charge_per_mass_);
  }

  [[gnu::noinline]] KOKKOS_FUNCTION Vec3 with_added_forces(Chunk chunk, int i, const ChunkForces& fields,
                                                           double time) const {
    const Vec3 momentum = particles_.momentum(chunk.first + i);
    return mean_acceleration(added_forces_(chunk.first - first_ + i), mass_, momentum, fields.acceleration[i],
                             cross(velocity_of(momentum), fields.gyration[i]), time);
  }

  Geometry geometry_;
  ParticleView particles_;
  std::int64_t first_;
  int order_;
  double mass_;
  double charge_per_mass_;
  Vec3 mobility_;
  FieldView<const Vec3> electric_;
  FieldView<const Vec3> magnetic_;
  /// Otherwise the magnetic field is on the nodes, and so is the electric one unless it is on the edges.
  bool is_yee_;
  bool is_on_edges_;
  bool is_magnetised_ = false;
  Vec3 uniform_electric_;
  Vec3 uniform_magnetic_;
  /// Values for each particle, or none: of the external fields that vary, and of the program's forces.
  Storage<Vec3> own_electric_;
  Storage<Vec3> own_magnetic_;
  Storage<AddedForce> added_forces_;
};

}  // namespace rondo::detail
