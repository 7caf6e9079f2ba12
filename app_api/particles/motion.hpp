#pragma once

#include <rondo/detail/linear_shapes.hpp>
#include <rondo/shape.hpp>
#include <rondo/species.hpp>

#include "app_api/particles/boris.hpp"

namespace rondo::detail {

/// What acts on the particles of a run.
struct RunForces {
  KOKKOS_FUNCTION Vec3 kick(int i, Vec3 momentum, double time) const {
    return boris(momentum, acceleration[i], gyration[i], time);
  }

  RunVectors acceleration;
  RunVectors gyration;
};

/// The equations of motion of one species at one time, as kernels capture them.
class Motion {
 public:
  /// For the particles from `first` on, which must lie in this rank's cells.
  Motion(const Species& species, const Surroundings& around, std::int64_t first = 0);

  /// Interpolation does not vectorise, so it goes first and leaves loops that do.
  KOKKOS_FUNCTION void gather(Run run, RunForces& forces) const {
    if (electric_.data == nullptr) {
      for_each_in(run, [&](int i) { set(forces, i, {}, {}); });
    } else if (order_ == 1) {
      interpolate_linear(run, forces);
    } else if (order_ == 2) {
      interpolate<2>(run, forces);
    } else {
      interpolate<3>(run, forces);
    }
    for_each_in(run, [&](int i) {
      set(forces, i, (forces.acceleration[i] + uniform_electric_) * charge_per_mass_,
          (forces.gyration[i] + uniform_magnetic_) * charge_per_mass_);
    });
    add_own(run, own_forces_, 1 / mass_, forces.acceleration);
    add_own(run, own_electric_, charge_per_mass_, forces.acceleration);
    add_own(run, own_magnetic_, charge_per_mass_, forces.gyration);
  }

  KOKKOS_FUNCTION Vec3 drift(Vec3 position, Vec3 velocity, double time) const {
    for (int axis = 0; axis < 3; ++axis) position[axis] += velocity[axis] * (mobility_[axis] * time);
    return position;
  }

 private:
  KOKKOS_FUNCTION static void set(RunForces& forces, int i, Vec3 electric, Vec3 magnetic) {
    forces.acceleration.set(i, electric);
    forces.gyration.set(i, magnetic);
  }

  [[gnu::flatten, gnu::noinline]] KOKKOS_FUNCTION void interpolate_linear(Run run, RunForces& __restrict forces) const {
    const LinearShapes shapes(geometry_, electric_.box, particles_, run);
    if (magnetic_.data == nullptr) {
      for (int i = 0; i < run.length; ++i)
        forces.acceleration.set(i, shapes.interpolate<Centring::nodes>(i, electric_.data));
      for_each_in(run, [&](int i) { forces.gyration.set(i, {}); });
      return;
    }
    for (int i = 0; i < run.length; ++i) {
      set(forces, i, shapes.interpolate<Centring::edges>(i, electric_.data),
          shapes.interpolate<Centring::faces>(i, magnetic_.data));
    }
  }

  template <int Order>
  [[gnu::flatten, gnu::noinline]] KOKKOS_FUNCTION void interpolate(Run run, RunForces& __restrict forces) const {
    if (magnetic_.data == nullptr) {
      for (int i = 0; i < run.length; ++i) {
        set(forces, i, Shape<Order>(geometry_, particles_.position(run.first + i)).interpolate(electric_), {});
      }
      return;
    }
    // The two are on one grid, and saying so lets them share their offsets.
    const FieldView<const Vec3> magnetic{magnetic_.data, electric_.box};
    for (int i = 0; i < run.length; ++i) {
      const Shape<Order> shape(geometry_, particles_.position(run.first + i));
      set(forces, i, shape.template interpolate<Centring::edges>(electric_),
          shape.template interpolate<Centring::faces>(magnetic));
    }
  }

  KOKKOS_FUNCTION void add_own(Run run, const Storage<Vec3>& values, double factor, RunVectors& sums) const {
    if (values.size() == 0) return;
    for (int i = 0; i < run.length; ++i) sums.set(i, sums[i] + values(run.first - first_ + i) * factor);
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
  Vec3 uniform_electric_;
  Vec3 uniform_magnetic_;
  /// Values for each particle, or none: of the external fields that vary, and of the program's forces.
  Storage<Vec3> own_electric_;
  Storage<Vec3> own_magnetic_;
  Storage<Vec3> own_forces_;
};

}  // namespace rondo::detail
