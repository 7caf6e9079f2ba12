#pragma once

#include <map>
#include <span>
#include <vector>

#include <rondo/field_solver.hpp>
#include <rondo/moments.hpp>

#include "app_api/grid/step_reduction.hpp"

namespace rondo::detail {

/// The columns of a plasma in the history. Each rank adds its share of them to the step's reduction.
///
/// The moments of a species take reductions of their own if they must not depend on the ranks, or if the particles may
/// be a bunch along a periodic axis. Both need a point that all ranks have agreed on before they sum.
class PlasmaHistory {
 public:
  explicit PlasmaHistory(Job& job) : job_(job) {}

  /// Call this at the end of each step. If the next has a row, it finds out meanwhile which species fill the periodic
  /// axes. Collective.
  void prepare_next_row(std::span<const Species> species, const Step& step);
  /// Collective.
  void record(const Grid& grid, std::span<const Species> species, const FieldSolver& fields);

 private:
  Reduced<BeamMoments> moments_of(std::span<const Species> species, std::size_t number, const FieldSolver& fields);

  Job& job_;
  /// Whether each species fills the periodic axes, by the step whose row this is for.
  std::map<std::int64_t, std::vector<Reduced<bool>>> surveys_;
};

}  // namespace rondo::detail
