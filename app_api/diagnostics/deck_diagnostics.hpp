#pragma once

#include <memory>
#include <span>
#include <vector>

#include <rondo/field_solver.hpp>
#include <rondo/measurement.hpp>

namespace rondo::detail {

KeyGroup diagnostic_keys();

/// Returns those that the deck asks for.
std::vector<std::unique_ptr<Measurement>> diagnostics_of(Job& job, const Grid& grid, std::span<Species> species,
                                                         const FieldSolver& fields);

}  // namespace rondo::detail
