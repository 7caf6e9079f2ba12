#pragma once

#include <span>
#include <vector>

#include "app_api/array/transfer.hpp"
#include "app_api/redistribute/mailbag.hpp"

namespace rondo::detail {

/// Moves values from one way of sharing out an index space to another: wherever a rank's source box meets a rank's
/// target box, the overlap travels. Halo fills, halo sums and moves of the grid are all this.
class Exchange {
 public:
  /// One source and one target for each rank. Along an axis whose `period` is not 0, the indices repeat.
  Exchange(Communicator ranks, std::span<const Box> sources, std::span<const Box> targets, Index3 period = {});

  /// Collective. The patches must hold this rank's source and target. If they are one array, what is already in place
  /// stays as it is. Additions come in a fixed order, so a run repeats.
  template <class Real>
  void run(const PatchOf<Real>& from, const PatchOf<Real>& to, Merge merge = Merge::copy);

 private:
  Communicator ranks_;
  std::vector<Piece> local_;
  Mailbag outgoing_;
  Mailbag incoming_;
};

}  // namespace rondo::detail
