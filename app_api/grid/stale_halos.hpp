#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <rondo/communicator.hpp>

namespace rondo::detail {

class HaloCheck;

/// Lets the ranks of a grid agree on which halos are stale. A rank cannot see by itself that a neighbour has written
/// the nodes that its halo mirrors.
class StaleHalos {
 public:
  explicit StaleHalos(Communicator ranks) : ranks_(std::move(ranks)) {}

  void add(std::weak_ptr<HaloCheck> check);

  /// Marks a halo as stale on all ranks if some rank has changed its outermost nodes, and none has computed its halo.
  /// It returns the largest `value` of any rank, which saves a caller that needs one a second reduction. Collective.
  std::uint64_t agree(Caller caller, std::uint64_t value = 0);

 private:
  friend class StepEndHaloCheck;

  Communicator ranks_;
  std::vector<std::weak_ptr<HaloCheck>> checks_;
  bool has_agreed_in_step_ = false;
};

/// Lets the ranks of a job's grids agree at the end of each step, unless a migration has done so during the step.
class StepEndHaloCheck {
 public:
  void add(std::shared_ptr<StaleHalos> of_grid) { grids_.push_back(std::move(of_grid)); }
  /// Collective.
  void run();

 private:
  /// Each outlives its grid, since a rank that has dropped a grid must still tell those that have not.
  std::vector<std::shared_ptr<StaleHalos>> grids_;
};

}  // namespace rondo::detail
