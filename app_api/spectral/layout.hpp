#pragma once

#include <algorithm>
#include <vector>

#include <rondo/box.hpp>

namespace rondo::detail {

/// How the data is shared out between two stages of a transform.
struct Layout {
  Box whole;
  /// One for each rank.
  std::vector<Box> boxes;
  /// 1 for real values, and 2 for complex ones.
  int width = 1;

  bool has_whole_lines(int axis) const {
    return std::ranges::all_of(boxes,
                               [&](const Box& box) { return box.empty() || box.extent(axis) == whole.extent(axis); });
  }

  /// For an axis whose lines are whole.
  void resize(int axis, int length) {
    whole.hi[axis] = length;
    for (Box& box : boxes) box = box.empty() ? Box{} : box.with(axis, 0, length);
  }
};

}  // namespace rondo::detail
