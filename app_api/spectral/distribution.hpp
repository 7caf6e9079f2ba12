#pragma once

#include <algorithm>
#include <vector>

#include <rondo/box.hpp>

namespace rondo::detail {

/// How the data is shared out between two steps of a transform.
struct Distribution {
  Box whole;
  /// Each rank has one box.
  std::vector<Box> boxes;
  /// It is 1 for real values, and 2 for complex ones.
  int width = 1;

  bool has_whole_lines(int axis) const {
    return std::ranges::all_of(boxes,
                               [&](const Box& box) { return box.empty() || box.extent(axis) == whole.extent(axis); });
  }
};

}  // namespace rondo::detail
