#include <rondo/constants.hpp>
#include <rondo/electrostatic.hpp>

namespace rondo {

Electrostatic::Electrostatic(const Grid& grid, const ElectrostaticSpec& spec)
    : spec_(spec),
      poisson_(grid, spec.walls),
      charge_density_(grid, "charge_density"),
      potential_(grid, "potential"),
      electric_(grid, "electric") {
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.halo()[axis] == 1) throw Error("an electrostatic field needs a grid with a halo of at least 2");
  }
}

void Electrostatic::deposit(std::span<const Species> species) { deposit_charge(species, charge_density_); }

void Electrostatic::solve() {
  poisson_.solve(charge_density_, potential_);
  gradient(potential_, electric_, -1);
}

double Electrostatic::energy() const {
  const FieldView<const Vec3> e = electric_.view();
  const auto squared = KOKKOS_LAMBDA(Index3 node) { return dot(e(node), e(node)); };
  return constants::epsilon0 / 2 * integrate(electric_.grid(), squared);
}

}  // namespace rondo
