#pragma once

#include <rondo/detail/chunk_shapes.hpp>
#include <rondo/shape.hpp>
#include <rondo/species.hpp>

#include "app_api/particles/kinematics.hpp"
#include "app_api/species/drag.hpp"
#include "app_api/species/external_fields.hpp"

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
  /// It serves the particles from `first` on, which must lie in this rank's cells.
  Motion(const Species& species, const Surroundings& around, std::int64_t first = 0);

  bool is_magnetised() const { return is_magnetised_; }

  /// Sets `forces` to all that acts during a kick of this length.
  KOKKOS_FUNCTION void gather(Chunk chunk, double time, ChunkForces& forces) const {
    gather_fields(chunk, forces);
    if (added_forces_.size() == 0) return;
    for (int i = 0; i < chunk.length; ++i) forces.acceleration.set(i, with_added_forces(chunk, i, forces, time));
  }

  /// Returns one particle's momentum after a kick in the fields that `gather_fields` has given.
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
      interpolate<1>(chunk, forces);
      if (sloped_axis_ >= 0) add_slope_at_entry(chunk, forces.acceleration);
    } else if (order_ == 2) {
      interpolate<2>(chunk, forces);
    } else {
      interpolate<3>(chunk, forces);
    }
    if (!has_electric_) for_each_in(chunk, [&](int i) { forces.acceleration.set(i, {}); });
    for_each_in(chunk, [&](int i) {
      set(forces, i, (forces.acceleration[i] + external_.uniform_electric()) * charge_per_mass_,
          (forces.gyration[i] + external_.uniform_magnetic()) * charge_per_mass_);
    });
    if (external_.varies()) external_.add_varying(chunk, charge_per_mass_, forces.acceleration, forces.gyration);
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

  template <int Order>
  [[gnu::flatten, gnu::noinline]] KOKKOS_FUNCTION void interpolate(Chunk chunk, ChunkForces& __restrict forces) const {
    // Fields of vectors on one grid have one layout.
    const ChunkShapes<Order> shapes(geometry_, electric_.array.layout, particles_, chunk);
    const Vec3* const electric = electric_.array.data;
    const Vec3* const magnetic = magnetic_.array.data;
    if (magnetic_.centring == Centring::faces) {
      for (int i = 0; i < chunk.length; ++i) {
        const Stencil<Order> stencil = shapes[i];
        set(forces, i, stencil.template interpolate<Centring::edges>(electric),
            stencil.template interpolate<Centring::faces>(magnetic));
      }
      return;
    }
    const auto from_nodes = [&](const Vec3* field, ChunkVectors& values) {
      if (field == nullptr) return for_each_in(chunk, [&](int i) { values.set(i, {}); });
      for (int i = 0; i < chunk.length; ++i) values.set(i, shapes[i].template interpolate<Centring::nodes>(field));
    };
    from_nodes(magnetic, forces.gyration);
    if (electric_.centring == Centring::nodes) return from_nodes(electric, forces.acceleration);
    for (int i = 0; i < chunk.length; ++i) {
      forces.acceleration.set(i, shapes[i].template interpolate<Centring::edges>(electric));
    }
  }

  /// A linear shape feels one value of a field on the edges across a whole cell. In the cell at the face of entry,
  /// space charge could then turn back every particle for ever. So the field there gets the slope towards the next
  /// cell, which leaves the voltage across the cell as it is. The slope sets in once the field is below two thirds of
  /// the next cell's, as it is only past Child's limit.
  [[gnu::noinline]] KOKKOS_FUNCTION void add_slope_at_entry(Chunk chunk, ChunkVectors& electric) const {
    const int axis = sloped_axis_;
    const int inward = enters_at_high_end_ ? -1 : 1;
    for (int i = 0; i < chunk.length; ++i) {
      Vec3 position = particles_.position(chunk.first + i);
      const double place = geometry_.in_cells(position)[axis];
      const double depth = enters_at_high_end_ ? geometry_.cells()[axis] - place : place;
      if (depth >= 1) continue;
      position[axis] += inward * geometry_.spacing()[axis];
      const double next = Shape<1>(geometry_, position).interpolate<Centring::edges>(electric_)[axis];
      if (inward * charge_per_mass_ * next <= 0) continue;
      double& field = electric.components[axis][i];
      field += (depth - 0.5) * (next - field) * fmin(fmax(2 - 3 * field / next, 0.0), 1.0);
    }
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
  /// Both views state their centring. A magnetic field on the faces goes with an electric one on the edges.
  FieldView<const Vec3> electric_;
  FieldView<const Vec3> magnetic_;
  /// Without an electric field, the magnetic one is gathered in its place, and the result is dropped.
  bool has_electric_ = true;
  /// This is the axis of injection if `add_slope_at_entry` applies, and otherwise -1.
  int sloped_axis_ = -1;
  bool enters_at_high_end_ = false;
  ExternalFields external_;
  bool is_magnetised_ = false;
  /// This holds the program's forces on each particle from `first_` on, and is empty if it adds none.
  Storage<AddedForce> added_forces_;
};

}  // namespace rondo::detail
