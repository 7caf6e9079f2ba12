// A beam of atoms crosses a plasma and is ionised on its way. The program adds a source, a force, a wall rule and
// diagnostics to the framework's particle-in-cell simulation. Its deck must have the species atoms, ions and electrons.

#include <rondo/rondo.hpp>

namespace {

using rondo::Particle;
using rondo::Vec3;

const rondo::Key<double> flux{"beam.flux", "of the atoms that enter at z_lo, in 1/(m^2 s)", {.above = 0}};
const rondo::Key<double> speed{"beam.speed", "in m/s", {.above = 0}};
const rondo::Key<int> per_step{"beam.per_step", "macroparticles", {.at_least = 1}};
const rondo::Key<double> rate{"ionisation.rate", "per atom and electron density, in m^3/s", {.at_least = 0}};
const rondo::Key<double> friction{
    "ions.friction", "the rate at which ions lose momentum to a gas, in 1/s", {.fallback = "0"}};

/// The atoms that enter during a step. Each rank makes a share of them, and their numbers fix the draws and the ids.
std::vector<Particle> new_atoms(const rondo::Job& job, const rondo::Grid& grid, const rondo::Step& step) {
  const Vec3 lo = grid.geometry().lo();
  const Vec3 size = grid.geometry().hi() - lo;
  const int count = job[per_step];
  const double v = job[speed];
  const double weight = job[flux] * size.x * size.y * step.dt / count;
  std::vector<Particle> atoms;
  for (int i = grid.ranks().rank(); i < count; i += grid.ranks().size()) {
    const std::uint64_t number = step.number * count + i;
    const Vec3 draws = rondo::Random{}.uniform(number);
    atoms.push_back({lo + Vec3{draws.x * size.x, draws.y * size.y, draws.z * v * step.dt}, {0, 0, v}, weight, number});
  }
  assign_new_ids(grid, atoms);
  return atoms;
}

/// Takes out the atoms that the electrons ionise during a step.
std::vector<Particle> ionised_atoms(rondo::Species& atoms, const rondo::Field<double>& electron_density,
                                    double coefficient, const rondo::Step& step) {
  const rondo::Geometry geometry = electron_density.grid().geometry();
  const auto density = electron_density.view();
  const auto view = atoms.particles().view();
  return atoms.particles().take_if(KOKKOS_LAMBDA(std::int64_t p) {
    const double electrons = rondo::Shape<1>(geometry, view.position(p)).interpolate(density);
    return rondo::Random{}.uniform(view.id(p), step.number).x > exp(-coefficient * electrons * step.dt);
  });
}

void ionisation(rondo::Job& job) {
  rondo::Plasma plasma(job);
  rondo::Species& atoms = plasma.species("atoms");
  rondo::Species& ions = plasma.species("ions");
  rondo::Species& electrons = plasma.species("electrons");
  rondo::Field<double> electron_density(plasma.grid(), "electron_density");

  plasma.add_source([&](const rondo::Surroundings& around, const rondo::Step& step) {
    deposit_density(electrons, electron_density);
    electron_density.fill_halo();
    // An ion keeps the id of its atom, and an electron gets its own.
    std::vector<Particle> ionised = ionised_atoms(atoms, electron_density, job[rate], step);
    ions.add(ionised, around);
    assign_new_ids(plasma.grid(), ionised);
    electrons.add(ionised, around);
    atoms.add(new_atoms(job, plasma.grid(), step), around);
  });

  const double drag = job[friction] * ions.spec().mass;
  ions.add_force(KOKKOS_LAMBDA(const rondo::ParticleView& view, std::int64_t p, double /*time*/) {
    return -drag * view.momentum(p);
  });

  rondo::ExactSum shine_through;
  atoms.set_wall_rule([&](const Particle& atom, rondo::Face face) {
    if (face == rondo::Face::z_hi) shine_through.add(atom.weight);
  });

  const auto record = [&] {
    if (!job.recording()) return;
    plasma.record();
    job.record("shine_through", job.world().allreduce(shine_through).value());
  };
  const auto keep = [&](rondo::Checkpoint& checkpoint) { checkpoint.keep("shine_through", shine_through); };
  plasma.start();
  record();
  for (const rondo::Step step : job.steps(plasma, keep)) {
    plasma.advance(step);
    record();
  }
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run(argc, argv, ionisation, {rondo::plasma_keys(), flux, speed, per_step, rate, friction});
}
