#include <rondo/constants.hpp>
#include <rondo/electrostatic.hpp>
#include <rondo/moments.hpp>

#include "app_api/solvers/past_walls.hpp"

namespace rondo {

Electrostatic::Electrostatic(Grid grid, PoissonSpec spec)
    : poisson_(grid.deepen_halo(2), std::move(spec)),
      charge_density_(grid, "charge_density"),
      potential_(grid, "potential"),
      electric_(grid, "electric") {}

void Electrostatic::start(std::span<Species> species) {
  for (Species& one : species) one.clear_electrodes(poisson_.electrodes().view());
  collect(species);
  solve({});
}

void Electrostatic::collect(std::span<const Species> species) { deposit_charge(species, charge_density_); }

void Electrostatic::solve(const Step& step) {
  time_ = step.time;
  poisson_.solve(charge_density_, potential_, time_);
  gradient(potential_, electric_, -1);
  detail::extend_past_walls(electric_, Centring::nodes);
}

void Electrostatic::store_in(Checkpoint& checkpoint) {
  poisson_.store_in(checkpoint);
  charge_density_.store_in(checkpoint);
  potential_.store_in(checkpoint);
  electric_.store_in(checkpoint);
  checkpoint.keep("fields.time", time_);
}

void Electrostatic::store_in(Snapshot& snapshot) const {
  electric_.store_in(snapshot, {"E", units::volt / units::metre});
  potential_.store_in(snapshot, {"phi", units::volt});
}

double Electrostatic::energy() const {
  const FieldView<const Vec3> e = electric_.view();
  const auto squared = KOKKOS_LAMBDA(Index3 node) { return dot(e(node), e(node)); };
  return constants::epsilon0 / 2 * integrate(electric_.grid(), squared);
}

}  // namespace rondo
