#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <rondo/grid.hpp>

namespace rondo::detail {

/// Lets each rank compare the borders of its fields with their fingerprints, and marks a halo as stale on all ranks if
/// any of them finds a change. A rank cannot see by itself that a neighbour has written the nodes that its halo
/// mirrors.
///
/// It returns the largest `value` of any rank, which saves a caller that needs one a second reduction. Collective.
std::uint64_t share_stale_halos(GridState& grid, Caller caller, std::uint64_t value = 0);

/// Shares the stale halos of a job's grids at the end of each step, unless a migration has done so during the step.
class StepEndHaloCheck {
 public:
  void add(const Grid& grid);
  /// Collective.
  void run();

 private:
  std::vector<std::weak_ptr<GridState>> grids_;
};

}  // namespace rondo::detail
