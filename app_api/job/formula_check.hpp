#pragma once

#include <optional>

#include <rondo/geometry.hpp>

#include "app_api/profiles/formula.hpp"

namespace rondo::job {

/// After a set-up on the `coarse` grid, returns a fault that the formula would have on the `fine` one, if it finds any.
///
/// A fault that the set-up has met counts only if the fine grid has one at a node beside it, since a pole may lie on a
/// coarse node alone. If a field has started as the formula, interval arithmetic also searches all of the fine nodes.
std::optional<detail::FormulaFault> fault_on_fine_grid(const Geometry& coarse, const Geometry& fine,
                                                       detail::Formula& formula);

}  // namespace rondo::job
