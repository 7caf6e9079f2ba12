#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include <rondo/species.hpp>

#include "app_api/grid/decomposition.hpp"
#include "app_api/grid/grid_keys.hpp"
#include "app_api/job/job_keys.hpp"
#include "app_api/job/timeline.hpp"
#include "app_api/particles/sources.hpp"

namespace rondo {
namespace {

struct SpeciesKeys {
  Key<std::int64_t> seed{"random.seed", "another value gives other random draws", {.fallback = "0", .at_least = 0}};
  Key<Vec3> external_e{"fields.external_e", "a uniform electric field, in V/m", {.fallback = "0 0 0"}};
  Key<Vec3> external_b{"fields.external_b", "a uniform magnetic field, in T", {.fallback = "0 0 0"}};

  Key<double> charge{"species.*.charge", "of one real particle, in C"};
  Key<double> mass{"species.*.mass", "of one real particle, in kg", {.above = 0}};
  Key<WallAction> boundary{"species.*.boundary",
                           "what walls do to the particles",
                           {.fallback = "absorb", .keywords = {"absorb", "reflect"}}};
  Key<int> sort_every{"species.*.sort_every",
                      "the steps between sorts by cell, which only affect speed; 0 is never",
                      {.fallback = "50", .at_least = 0}};

  Key<Profile> density{"species.*.density", "at the start, in 1/m^3", {.optional = true, .at_least = 0}};
  Key<int> per_cell{
      "species.*.per_cell", "macroparticles per cell, needed with density", {.optional = true, .at_least = 1}};
  Key<Vec3> thermal_speed{"species.*.thermal_speed",
                          "the standard deviation of gamma v at the start, in m/s",
                          {.fallback = "0 0 0", .at_least = 0}};
  Key<Vec3> drift{"species.*.drift", "the mean of gamma v at the start, in m/s", {.fallback = "0 0 0"}};
  Key<Sampling> loading{"species.*.loading",
                        "how positions and momenta are drawn at the start",
                        {.fallback = "random", .keywords = {"random", "quiet"}}};

  Key<Face> face{"species.*.inject.face",
                 "the face through which particles enter",
                 {.optional = true, .keywords = {"x_lo", "x_hi", "y_lo", "y_hi", "z_lo", "z_hi"}}};
  Key<Profile> current_density{"species.*.inject.current_density",
                               "its magnitude in A/m^2, needed with inject.face",
                               {.optional = true, .at_least = 0}};
  Key<double> energy_ev{"species.*.inject.energy_ev",
                        "the kinetic energy of entry in eV, needed with inject.face",
                        {.optional = true, .at_least = 0}};
  Key<int> inject_per_cell{"species.*.inject.per_cell",
                           "macroparticles per face cell and step, needed with inject.face",
                           {.optional = true, .at_least = 1}};
};

SpeciesSpec species_spec(const Parameters& parameters, const std::string& name) {
  const SpeciesKeys keys;
  const auto get = [&](const auto& key) { return parameters[key.of(name)]; };
  SpeciesSpec spec{.name = name,
                   .charge = get(keys.charge),
                   .mass = get(keys.mass),
                   .boundary = get(keys.boundary),
                   .external_e = parameters[keys.external_e],
                   .external_b = parameters[keys.external_b],
                   .seed = static_cast<std::uint64_t>(parameters[keys.seed]),
                   .sort_every = get(keys.sort_every)};
  if (parameters.given(keys.density.of(name))) {
    spec.loading = {get(keys.density), get(keys.per_cell), get(keys.thermal_speed), get(keys.drift), get(keys.loading)};
  }
  if (parameters.given(keys.face.of(name))) {
    spec.injection = {get(keys.face), get(keys.current_density), get(keys.energy_ev), get(keys.inject_per_cell)};
  }
  return spec;
}

/// A key that would be ignored is a mistake, and the run would not be the one its author has in mind.
void refuse_idle_keys(const Parameters& parameters, const SpeciesSpec& spec) {
  const SpeciesKeys keys;
  const auto refuse_without = [&](const AnyKey& needed, const AnyKey& idle) {
    parameters.refuse(idle, fmt::format("it has no effect without {}", needed.name));
  };
  const auto need = [&](const auto& needed, const auto& key) {
    if (!parameters.given(key.of(spec.name)) || parameters.given(needed.of(spec.name))) return;
    refuse_without(needed.of(spec.name), key.of(spec.name));
  };
  need(keys.density, keys.per_cell);
  need(keys.face, keys.current_density);
  need(keys.face, keys.energy_ev);
  need(keys.face, keys.inject_per_cell);
  for (const Key<Vec3>& key : {keys.thermal_speed, keys.drift}) {
    if (parameters[key.of(spec.name)] != Vec3{}) need(keys.density, key);
  }
}

void refuse_impossible_injection(const Parameters& parameters, const SpeciesSpec& spec, const Geometry& geometry) {
  if (!spec.injection) return;
  const SpeciesKeys keys;
  if (spec.charge == 0) {
    parameters.refuse(keys.charge.of(spec.name), "particles without charge cannot carry inject.current_density");
  }
  if (const int axis = axis_of(spec.injection->face); !geometry.resolved(axis)) {
    parameters.refuse(
        keys.face.of(spec.name),
        fmt::format("grid.cells is 1 along {}, so that axis drops out and has no faces", detail::axis_names[axis]));
  }
}

/// Memory runs out far sooner, but beyond this limit the count of bytes would overflow before an allocation failed.
void refuse_countless_particles(const Parameters& parameters, const SpeciesSpec& spec, const Geometry& geometry) {
  constexpr double most_candidates = 1e16;
  if (!spec.loading) return;
  const double candidates = static_cast<double>(Box{{}, geometry.cells()}.size()) * spec.loading->per_cell;
  if (candidates <= most_candidates) return;
  parameters.refuse(SpeciesKeys().per_cell.of(spec.name),
                    fmt::format("that is {:.3g} particles, and a species can have {:g}", candidates, most_candidates));
}

MemoryEstimate check_species(const Parameters& parameters) {
  const GridSpec grid = detail::grid_spec(parameters);
  const Geometry geometry(grid);
  const std::vector<Box> subdomains = detail::decompose(grid, parameters.ranks());
  const std::int64_t steps = job::Timeline(parameters).last_step();
  const double dt = parameters[job::job_keys.dt];
  const Step last{steps, static_cast<double>(steps) * dt, dt};
  const int probes = std::max(16, 16384 / parameters.ranks());

  std::vector<double> particles(subdomains.size());
  double injected = 0;
  for (const std::string& name : parameters.instances("species")) {
    const SpeciesSpec spec = species_spec(parameters, name);
    refuse_idle_keys(parameters, spec);
    refuse_impossible_injection(parameters, spec, geometry);
    refuse_countless_particles(parameters, spec, geometry);
    for (std::size_t rank = 0; rank < subdomains.size(); ++rank) {
      const double entering = detail::expected_injected(spec, geometry, subdomains[rank], probes, last);
      particles[rank] += detail::expected_loaded(spec, geometry, subdomains[rank], probes) + entering;
      injected += entering;
    }
  }

  // Sorting needs a place and a spare column for each particle.
  constexpr double bytes_each = sizeof(Particle) + sizeof(std::int64_t) + sizeof(double);
  return {bytes_each * std::reduce(particles.begin(), particles.end()), bytes_each * std::ranges::max(particles),
          bytes_each * injected};
}

}  // namespace

KeyGroup species_keys() {
  const SpeciesKeys keys;
  return {"particles",
          {grid_keys(), keys.seed, keys.external_e, keys.external_b, keys.charge, keys.mass, keys.boundary,
           keys.sort_every, keys.density, keys.per_cell, keys.thermal_speed, keys.drift, keys.loading, keys.face,
           keys.current_density, keys.energy_ev, keys.inject_per_cell},
          check_species};
}

std::vector<Species> load_species(const Grid& grid, const Parameters& parameters) {
  std::vector<Species> species;
  for (const std::string& name : parameters.instances("species")) {
    species.emplace_back(grid, species_spec(parameters, name));
  }
  return species;
}

}  // namespace rondo
