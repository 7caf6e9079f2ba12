#pragma once

#include <memory>
#include <span>
#include <vector>

#include <rondo/field_solver.hpp>
#include <rondo/measurement.hpp>

namespace rondo::detail {

/// Returns the `monitor` and `track` keys, and those that save absorbed particles.
KeyGroup monitor_keys();

/// Returns the currents at the surfaces, and whatever else the deck asks for.
std::vector<std::unique_ptr<Measurement>> monitors_of(Job& job, const Grid& grid, std::span<Species> species,
                                                      const FieldSolver& fields);

}  // namespace rondo::detail
