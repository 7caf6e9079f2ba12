// Electrostatic particle-in-cell. docs/pic.md gives the method, the deck's keys and the history's columns.

#include <span>
#include <vector>

#include <rondo/rondo.hpp>

namespace {

enum class Solver { electrostatic };

const rondo::Key<Solver> solver{
    "fields.solver", "how the fields are found", {.fallback = "electrostatic", .keywords = {"electrostatic"}}};

void update_fields(rondo::Job& job, rondo::Electrostatic& fields, std::span<const rondo::Species> all_species) {
  {
    const auto phase = job.phase("deposit");
    fields.deposit(all_species);
  }
  const auto phase = job.phase("solve");
  fields.solve();
}

void advance(rondo::Job& job, rondo::Species& species, const rondo::Forces& forces, const rondo::Step& step) {
  {
    const auto phase = job.phase("push");
    species.push(forces, step.dt);
  }
  {
    const auto phase = job.phase("inject");
    species.inject(forces, step);
  }
  const auto phase = job.phase("migrate");
  species.migrate();
}

void record(rondo::Job& job, const rondo::Electrostatic& fields, std::span<const rondo::Species> all_species) {
  if (!job.recording()) return;
  const auto phase = job.phase("diagnostics");

  double kinetic_energy = 0;
  for (const rondo::Species& species : all_species) {
    kinetic_energy += species.kinetic_energy(fields.forces(), job.step().dt);
  }
  job.record("field_energy", fields.energy());
  job.record("kinetic_energy", kinetic_energy);

  for (const rondo::Species& species : all_species) {
    const std::string& name = species.spec().name;
    const rondo::SpeciesTotals totals = species.totals();
    job.record(name + ".count", static_cast<double>(totals.count));
    job.record(name + ".charge", totals.charge);
    job.record(name + ".injected", totals.injected);
    job.record(name + ".absorbed", totals.absorbed);
  }
}

void pic(rondo::Job& job) {
  const rondo::Grid grid(job);
  rondo::Electrostatic fields(grid, job);
  std::vector<rondo::Species> all_species = rondo::load_species(grid, job);

  update_fields(job, fields, all_species);
  for (rondo::Species& species : all_species) species.stagger(fields.forces(), job.step().dt);
  record(job, fields, all_species);

  for (const rondo::Step step : job.steps()) {
    for (rondo::Species& species : all_species) advance(job, species, fields.forces(), step);
    update_fields(job, fields, all_species);
    record(job, fields, all_species);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run(argc, argv, pic, {solver, rondo::electrostatic_keys(), rondo::species_keys()});
}
