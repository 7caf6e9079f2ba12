// A program that makes its own monitors. It declares none of their keys, and has a [monitor] section of its own.

#include <rondo/monitors.hpp>
#include <rondo/plasma.hpp>

#include "app_api/particles/particle_store.hpp"
#include "app_api/particles/tiles.hpp"

namespace {

const rondo::Key<double> place{"monitor.*.place", "along z, in m"};
const rondo::Key<bool> tiles{
    "test.tiles", "whether the vector kernels push, or those of a device", {.fallback = "true"}};
const rondo::Key<double> albedo{"test.albedo", "the share that z_hi sends back at half the speed", {.optional = true}};

void simulate(rondo::Job& job) {
  rondo::Plasma plasma(job);
  rondo::Species& species = plasma.species("e");
  if (!job[tiles]) rondo::detail::ParticleStore::of(species.particles()).tiles.reset();
  if (job.given(albedo)) {
    species.set_wall_rule(
        [share = job[albedo], wall = plasma.grid().geometry().hi().z](rondo::Particle& particle, rondo::Face face) {
          if (face != rondo::Face::z_hi) return;
          particle.position.z = wall;
          particle.momentum.z *= -0.5;
          particle.weight *= share;
        });
  }

  for (const std::string& name : job.instances("monitor")) {
    const rondo::MonitorSpec spec{.name = name, .plane = {2, job[place.of(name)]}, .saves_particles = true};
    plasma.add_measurement(std::make_unique<rondo::PlaneMonitor>(job, species, spec));
  }
  plasma.add_measurement(std::make_unique<rondo::AbsorbedParticles>(job, species, plasma.fields().electrodes()));
  const auto goes_back = KOKKOS_LAMBDA(const rondo::ParticleState& particle) { return -particle.momentum.z; };
  const rondo::TrackSpec back{.name = "back", .filter = rondo::ParticleExpression::of(goes_back), .count = 3};
  plasma.add_measurement(std::make_unique<rondo::ParticleTracks>(job, species, plasma.fields(), back));

  plasma.start();
  plasma.record();
  for (const rondo::Step step : job.steps(plasma)) {
    plasma.advance(step);
    plasma.record();
  }
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run(argc, argv, simulate, {rondo::field_solver_keys(), place, tiles, albedo});
}
