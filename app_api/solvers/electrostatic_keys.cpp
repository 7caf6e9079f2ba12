#include <fmt/format.h>

#include <algorithm>

#include <rondo/electrostatic.hpp>

#include "app_api/grid/decomposition.hpp"
#include "app_api/grid/grid_keys.hpp"

namespace rondo {
namespace {

struct ElectrostaticKeys {
  Key<Vec3> potential_lo{"fields.potential_lo", "of the low wall of x, y and z, in V", {.fallback = "0 0 0"}};
  Key<Vec3> potential_hi{"fields.potential_hi", "of the high wall of x, y and z, in V", {.fallback = "0 0 0"}};
};

ElectrostaticSpec electrostatic_spec(const Parameters& parameters) {
  const ElectrostaticKeys keys;
  return {.walls = {parameters[keys.potential_lo], parameters[keys.potential_hi]}};
}

void refuse_potential_without_wall(const Parameters& parameters, const Key<Vec3>& key, const Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) {
    if (parameters[key][axis] == 0 || geometry.has_walls(axis)) continue;
    parameters.refuse(key, fmt::format("there is no wall along {} to hold at {:g} V, since {}",
                                       detail::axis_names[axis], parameters[key][axis],
                                       geometry.resolved(axis) ? "fields.boundary is periodic there"
                                                               : "an axis with one cell drops out"));
  }
}

MemoryEstimate check_electrostatic(const Parameters& parameters) {
  const ElectrostaticKeys keys;
  const GridSpec spec = detail::grid_spec(parameters);
  const Geometry geometry(spec);
  for (const Face face : all_faces) {
    if (!geometry.has_walls(axis_of(face)) || geometry.boundary(face) == Boundary::conductor) continue;
    detail::refuse_boundary(parameters, face, "the electrostatic solver has only periodic and conducting faces");
  }
  refuse_potential_without_wall(parameters, keys.potential_lo, geometry);
  refuse_potential_without_wall(parameters, keys.potential_hi, geometry);

  // Density, potential and three components; the transform's two arrays; and the buffers of a transpose both ways.
  const double doubles_per_node = 5 + 2 + (parameters.ranks() > 1 ? 4 : 0);
  MemoryEstimate memory;
  for (const Box& cells : detail::decompose(spec, parameters.ranks())) {
    const Box stored = detail::nodes_of(cells, geometry).grown(detail::halo_of(spec));
    const double bytes = static_cast<double>(stored.size()) * doubles_per_node * sizeof(double);
    memory.total_bytes += bytes;
    memory.fullest_rank_bytes = std::max(memory.fullest_rank_bytes, bytes);
  }
  return memory;
}

}  // namespace

Electrostatic::Electrostatic(const Grid& grid, const Parameters& parameters)
    : Electrostatic(grid, electrostatic_spec(parameters)) {}

KeyGroup electrostatic_keys() {
  const ElectrostaticKeys keys;
  return {"fields", {grid_keys(), keys.potential_lo, keys.potential_hi}, check_electrostatic};
}

}  // namespace rondo
