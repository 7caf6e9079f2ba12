#pragma once

#include "app_api/solvers/beam_potentials.hpp"

namespace rondo::detail {

/// Turns the potentials of fast beams into what they add to the field of charges at rest, on the nodes.
class BeamFields {
 public:
  explicit BeamFields(const Grid& grid);

  /// For potentials that have been solved. It changes only the rank's own nodes. Collective.
  void add(BeamPotentials& potentials, const ElectrodeView& electrodes, Field<Vec3>& electric, Field<Vec3>& magnetic);

 private:
  void set_field_along_flow(BeamPotentials& potentials, const ElectrodeView& electrodes);

  /// These are work space.
  Field<Vec3> change_;
  Field<Vec3> slopes_;
  Field<double> static_part_;
  Field<double> moving_part_;
};

}  // namespace rondo::detail
