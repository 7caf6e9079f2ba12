#pragma once

#include <rondo/measurement.hpp>

#include "app_api/diagnostics/plasma_fields.hpp"

namespace rondo::detail {

/// Offers each species' moments to snapshots, and the nodes of the electrodes.
class SnapshotExtras : public Measurement {
 public:
  SnapshotExtras(Grid grid, PlasmaFields fields, const FieldSolver& solver)
      : grid_(std::move(grid)), fields_(std::move(fields)), solver_(solver) {}

  void store_in(Snapshot& snapshot) const override;
  using Measurement::store_in;

 private:
  Grid grid_;
  PlasmaFields fields_;
  const FieldSolver& solver_;
};

}  // namespace rondo::detail
