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

/// Refuses the key of a measurement whose columns begin with its name, if the other section has that name too.
void require_own_columns(const Parameters& parameters, const AnyKey& key, const std::string& name,
                         std::string_view other_section);

}  // namespace rondo::detail
