#pragma once

#include <rondo/particles.hpp>

#include "app_api/grid/step_reduction.hpp"

namespace rondo::detail {

/// Whether any axis is resolved and periodic.
bool wraps_at_all(const Geometry& geometry);

/// Where to cut each periodic axis open so that a bunch stays in one piece. Positions below the cut count as one period
/// higher.
class PeriodicUnwrapping {
 public:
  /// Leaves every cut on the faces.
  PeriodicUnwrapping() = default;
  /// The cut stays on the faces if the particles fill the axis, or if no bunch lies across the faces. The choice does
  /// not depend on the ranks. Collective.
  PeriodicUnwrapping(const Particles& particles, double total_weight);

  /// Whether any cut is away from the faces.
  bool is_moved() const { return period_ != Vec3{}; }

  Vec3 cut() const { return cut_; }
  Vec3 period() const { return period_; }

  KOKKOS_FUNCTION double unwrapped(int axis, double position) const {
    return position + (position < cut_[axis] ? period_[axis] : 0);
  }

  /// Takes a mean of unwrapped positions back into the domain.
  Vec3 wrapped(Vec3 position, const Geometry& geometry) const;

 private:
  Vec3 cut_;
  /// 0 along an axis whose cut is on the faces.
  Vec3 period_;
};

/// Whether a sample shows that the particles are far from being a bunch along any periodic axis. Which particles are in
/// the sample depends on the ranks. Collective.
bool fills_periodic_axes(const Particles& particles);
/// Leaves the same answer to the step's reduction. Collective.
Reduced<bool> fills_periodic_axes_later(const Particles& particles);

}  // namespace rondo::detail
