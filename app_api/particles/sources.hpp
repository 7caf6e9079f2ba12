#pragma once

#include <vector>

#include <rondo/species.hpp>

// Where particles come from. Candidates are numbered through the whole domain, first those of the loading and then
// those of each step's injection, and a particle's id is its candidate's number.

namespace rondo::detail {

/// Adds the loading's particles for this rank's cells.
void load(const SpeciesSpec& species, Particles& particles);

/// The particles that enter during one step, as they are on the face.
struct Arrivals {
  std::vector<Particle> particles;
  /// For each, the time from its entry to the end of the step.
  std::vector<double> flight_times;
};

/// Those that enter this rank's cells.
Arrivals arrivals(const SpeciesSpec& species, const Grid& grid, const Step& step);

/// Estimates, from `probes` values of the profile, how many particles the loading puts in a box of cells.
double expected_loaded(const SpeciesSpec& species, const Geometry& geometry, const Box& cells, int probes);

/// Likewise for the injected particles that are in the box at the end of a run, had they flown straight.
double expected_injected(const SpeciesSpec& species, const Geometry& geometry, const Box& cells, int probes,
                         const Step& last);

}  // namespace rondo::detail
