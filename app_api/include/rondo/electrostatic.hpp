#pragma once

#include <rondo/field_solver.hpp>
#include <rondo/poisson.hpp>

namespace rondo {

/// The field of charges at rest, with the charge, the potential and the field all on the nodes.
class Electrostatic : public FieldSolver {
 public:
  /// Deepens the grid's halo to 2, which spares the electric field an exchange of its own.
  explicit Electrostatic(Grid grid, PoissonSpec spec = {});

  void start(std::span<Species> species) override;
  Surroundings begin_step(std::span<const Species> /*species*/, const Step& /*step*/) override {
    return surroundings();
  }
  void collect(std::span<const Species> species) override;
  void solve(const Step& step) override;

  Surroundings surroundings() const override { return {electric_.view(), {}, time_, poisson_.electrodes().view()}; }
  std::span<const ElectrodeSpec> electrodes() const override { return poisson_.electrodes().specs(); }
  double energy() const override;

  void store_in(Checkpoint& checkpoint) override;
  /// As E and phi.
  void store_in(Snapshot& snapshot) const override;

  /// A program may add to it between `collect` and `solve`.
  Field<double>& charge_density() { return charge_density_; }
  const Field<double>& potential() const { return potential_; }
  const Field<Vec3>& electric() const { return electric_; }

 private:
  Poisson poisson_;
  Field<double> charge_density_;
  Field<double> potential_;
  Field<Vec3> electric_;
  double time_ = 0;
};

}  // namespace rondo
