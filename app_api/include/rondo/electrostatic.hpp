#pragma once

#include <span>

#include <rondo/poisson.hpp>
#include <rondo/species.hpp>

namespace rondo {

struct ElectrostaticSpec {
  WallPotentials walls{};
};

/// The field of charges between walls. All but the accessors are collective.
class Electrostatic {
 public:
  /// The grid needs a halo of 2 or more, which spares the electric field an exchange of its own.
  Electrostatic(const Grid& grid, const ElectrostaticSpec& spec);
  /// As the deck describes it with `electrostatic_keys`.
  Electrostatic(const Grid& grid, const Parameters& parameters);

  /// Sets the charge density to that of the species.
  void deposit(std::span<const Species> species);
  /// Sets the potential and the electric field from the charge density.
  void solve();

  /// Follows later solves, until the grid moves.
  Forces forces() const { return {electric_.view()}; }
  /// Of the solved field alone, in J.
  double energy() const;

  Field<double>& charge_density() { return charge_density_; }
  const Field<double>& potential() const { return potential_; }
  const Field<Vec3>& electric() const { return electric_; }

 private:
  ElectrostaticSpec spec_;
  Poisson poisson_;
  Field<double> charge_density_;
  Field<double> potential_;
  Field<Vec3> electric_;
};

/// The `fields` keys, with `grid_keys`.
KeyGroup electrostatic_keys();

}  // namespace rondo
