#pragma once

#include <vector>

#include "app_api/grid/subdomains.hpp"

namespace rondo::detail {

/// How the data is shared out between two steps of a transform. It keeps no list of boxes of its own.
///
/// A rank's box is the one that it has in `cuts`, with each index multiplied by `grain`. A box that reaches the high
/// end of the cuts reaches that of `whole`, so a step that changes the length of whole lines changes `whole` alone.
struct Distribution {
  int ranks() const { return cuts.size(); }
  Box box_of(int rank) const;
  /// Returns the box of every rank.
  std::vector<Box> boxes() const;
  /// Returns the ranks whose boxes meet one, in rising order. It looks at few others.
  std::vector<int> ranks_meeting(const Box& box) const;
  bool has_whole_lines(int axis) const { return !cuts.is_cut(axis); }

  Subdomains cuts;
  Index3 grain{1, 1, 1};
  Box whole;
  /// It is 1 for real values, and 2 for complex ones.
  int width = 1;
};

}  // namespace rondo::detail
