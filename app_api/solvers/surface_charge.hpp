#pragma once

#include <rondo/checkpoint.hpp>
#include <rondo/electrodes.hpp>

#include "app_api/solvers/inverse_laplacian.hpp"

namespace rondo::detail {

/// The charge on the outermost nodes of the electrodes that brings those nodes to their potentials. It is found by
/// conjugate gradients, with one direct solve in each iteration, starting from the charge of the last call.
class SurfaceCharge {
 public:
  /// With an axis, only the parts of the surface that run along it are held.
  SurfaceCharge(const Grid& grid, const Geometry& geometry, const ElectrodeView& electrodes, std::optional<int> along);

  /// Replaces a source by its potential and that of the surface charge. Nodes inside the surface are left wrong.
  /// Without `held` potentials, the electrodes are grounded.
  void solve(InverseLaplacian& inverse, const Field<double>* held, double tolerance, Field<double>& field);

  /// The next solve starts from no charge.
  void clear() { charge_.clear(); }
  bool is_in(const Checkpoint& checkpoint) const { return checkpoint.holds(charge_.name()); }
  void store_in(Checkpoint& checkpoint) { charge_.store_in(checkpoint); }

 private:
  /// 1 on the surface, and 0 elsewhere.
  Field<double> surface_;
  double volume_;
  /// As a source: over epsilon0.
  Field<double> charge_;
  Field<double> direction_;
  Field<double> response_;
};

}  // namespace rondo::detail
