#pragma once

#include <string>

#include <rondo/species_spec.hpp>

// The particles that are there from the start.

namespace rondo::detail {

/// Adds those of the loading, the bunch and the table. Collective.
void load(const SpeciesSpec& species, Particles& particles);
/// What `load` needs for a table of so many rows, beside the particles themselves.
double bytes_to_load_table(double rows);

/// The ids that a loading uses up.
double ids_for(const Loading& loading, const Geometry& geometry);

/// Why a density that gives no particles is refused.
std::string no_particles_reason(const Geometry& geometry);

/// Estimates, from `probes` values of the profile, how many the loading and the bunch put in a box of cells.
double expected_loaded(const SpeciesSpec& species, const Geometry& geometry, const Box& cells, int probes);

/// Estimates the highest density of the loading and the bunch, in 1/m^3.
double peak_density(const SpeciesSpec& species, const Geometry& geometry);

}  // namespace rondo::detail
