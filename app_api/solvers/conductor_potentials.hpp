#pragma once

#include <rondo/poisson.hpp>

namespace rondo::detail {

/// The potentials of the nodes on conducting faces and in electrodes, as a spec gives them.
class ConductorPotentials {
 public:
  static bool are_all_zero(const PoissonSpec& spec);

  /// The `geometry` says which faces conduct.
  ConductorPotentials(const Grid& grid, const Geometry& geometry, PoissonSpec spec);

  bool are_steady() const;
  /// With the halo filled. A node where walls meet gets the mean of their potentials. Collective.
  const Field<double>& at(double time, const ElectrodeView& electrodes);

 private:
  Geometry geometry_;
  PoissonSpec spec_;
  Field<double> values_;
  bool is_current_ = false;
};

}  // namespace rondo::detail
