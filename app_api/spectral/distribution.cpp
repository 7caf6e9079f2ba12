#include "app_api/spectral/distribution.hpp"

#include <algorithm>

namespace rondo::detail {

Box Distribution::box_of(int rank) const {
  Box box = cuts[rank];
  if (box.empty()) return {};
  for (int axis = 0; axis < 3; ++axis) {
    box.lo[axis] *= grain[axis];
    box.hi[axis] = box.hi[axis] == cuts.cells()[axis] ? whole.hi[axis] : box.hi[axis] * grain[axis];
  }
  return intersection(box, whole);
}

std::vector<Box> Distribution::boxes() const {
  std::vector<Box> all(ranks());
  for (int rank = 0; rank < ranks(); ++rank) all[rank] = box_of(rank);
  return all;
}

std::vector<int> Distribution::ranks_meeting(const Box& box) const {
  if (box.empty()) return {};
  Box in_cuts;
  for (int axis = 0; axis < 3; ++axis) {
    const auto cell_of = [&](int index) { return std::min(index / grain[axis], cuts.cells()[axis] - 1); };
    in_cuts = in_cuts.with(axis, cell_of(box.lo[axis]), cell_of(box.hi[axis] - 1) + 1);
  }
  std::vector<int> found = cuts.meeting(in_cuts, {});
  std::erase_if(found, [&](int rank) { return intersection(box_of(rank), box).empty(); });
  return found;
}

}  // namespace rondo::detail
