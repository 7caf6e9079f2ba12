#pragma once

#include <map>
#include <span>
#include <vector>

#include <rondo/field_solver.hpp>

#include "app_api/plasma/row_moments.hpp"

namespace rondo::detail {

/// The columns of a plasma in the history. Each rank adds its share of them to the step's reduction.
///
/// The moments of a species come from its next push. They take sweeps and reductions of their own if they must not
/// depend on the ranks, or if the particles may be a bunch along a periodic axis. Both need a point that all ranks have
/// agreed on before they sum.
class PlasmaHistory {
 public:
  explicit PlasmaHistory(Job& job) : job_(job) {}
  PlasmaHistory(const PlasmaHistory&) = delete;
  PlasmaHistory& operator=(const PlasmaHistory&) = delete;
  /// The species and the fields must still exist.
  ~PlasmaHistory();

  /// Call this at the end of each step. If the next has a row, it finds out meanwhile which species fill the periodic
  /// axes. Collective.
  void prepare_next_row(std::span<const Species> species, const Step& step);
  /// Collective.
  void record(const Grid& grid, std::span<const Species> species, const FieldSolver& fields);
  /// Pushes the species, and takes its moments on the way if a row waits for them.
  void push(Species& species, const Surroundings& around, double dt);
  /// Call this once all species have been pushed. Collective.
  void share_moments();
  /// From now on the program may change particles or fields between steps, so no row can wait for a push.
  void expect_changes();

 private:
  Reduced<std::optional<CentralMoments>> moments_of(std::span<const Species> species, std::size_t number,
                                                    const FieldSolver& fields);

  Job& job_;
  /// Whether each species fills the periodic axes, by the step whose row this is for.
  std::map<std::int64_t, std::vector<Reduced<bool>>> surveys_;
  /// These are the moments of the latest row, until they have been shared.
  std::vector<std::shared_ptr<RowMoments>> unshared_;
  bool expects_changes_ = false;
};

}  // namespace rondo::detail
