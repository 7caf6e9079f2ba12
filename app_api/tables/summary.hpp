#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <rondo/species_spec.hpp>

namespace rondo::table {

/// What a table holds, as far as checks and estimates need to know.
struct Summary {
  std::vector<std::int64_t> rows_by_subdomain;
  /// This is the density in the fullest of the first 65,536 cells that the rows meet, in 1/m^3.
  double peak_density = 0;
  /// An openPMD file may tell these, for one real particle.
  std::optional<double> charge{};
  std::optional<double> mass{};
};

/// Reads the species' whole table and keeps none of its rows. The subdomains must cover the grid.
Summary summarise(const SpeciesSpec& species, const Geometry& geometry, std::span<const Box> subdomains);

}  // namespace rondo::table
