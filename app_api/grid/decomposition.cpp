#include "app_api/grid/decomposition.hpp"

#include <fmt/format.h>

#include <limits>

namespace rondo::detail {

Box block_at(const Box& whole, Index3 blocks, Index3 block) {
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t length = whole.extent(axis);
    box.lo[axis] = whole.lo[axis] + static_cast<int>(length * block[axis] / blocks[axis]);
    box.hi[axis] = whole.lo[axis] + static_cast<int>(length * (block[axis] + 1) / blocks[axis]);
  }
  return box;
}

std::vector<Box> cut(const Box& whole, Index3 blocks) {
  const Box all{{}, blocks};
  std::vector<Box> boxes(all.size());
  for (std::int64_t number = 0; number < all.size(); ++number) boxes[number] = block_at(whole, blocks, all.at(number));
  return boxes;
}

std::array<Box, 6> boxes_around(Box outer, const Box& inner) {
  if (inner.empty()) return {outer};
  std::array<Box, 6> boxes;
  for (int axis = 2; axis >= 0; --axis) {
    boxes[2 * axis] = outer.with(axis, outer.lo[axis], inner.lo[axis]);
    boxes[2 * axis + 1] = outer.with(axis, inner.hi[axis], outer.hi[axis]);
    outer = outer.with(axis, inner.lo[axis], inner.hi[axis]);
  }
  return boxes;
}

Index3 cheapest_blocks(int ranks, const std::function<double(Index3 blocks)>& cost) {
  Index3 best;
  double lowest = std::numeric_limits<double>::infinity();
  for (int x = 1; x <= ranks; ++x) {
    if (ranks % x != 0) continue;
    for (int y = 1; y <= ranks / x; ++y) {
      if (ranks / x % y != 0) continue;
      const Index3 blocks{x, y, ranks / x / y};
      if (const double price = cost(blocks); price < lowest) {
        lowest = price;
        best = blocks;
      }
    }
  }
  return best;
}

Index3 largest_block(const Box& whole, Index3 blocks) {
  Index3 extents;
  for (int axis = 0; axis < 3; ++axis) extents[axis] = (whole.extent(axis) + blocks[axis] - 1) / blocks[axis];
  return extents;
}

Index3 choose_blocks(const GridSpec& spec, int ranks) {
  const Box domain{{}, spec.cells};
  if (spec.ranks != Index3{}) {
    if (Box{{}, spec.ranks}.size() != ranks) {
      throw Error(fmt::format("a grid of {} x {} x {} blocks cannot be shared among {} ranks", spec.ranks.x,
                              spec.ranks.y, spec.ranks.z, ranks));
    }
    return spec.ranks;
  }
  const auto cells_and_halo = [&](Index3 blocks) {
    const Index3 extents = largest_block(domain, blocks);
    double size = 1;
    for (int axis = 0; axis < 3; ++axis) size *= extents[axis] + (blocks[axis] > 1 ? 2 * spec.halo : 0);
    return size;
  };
  return cheapest_blocks(ranks, cells_and_halo);
}

std::vector<Box> decompose(const GridSpec& spec, int ranks) {
  return cut({{}, spec.cells}, choose_blocks(spec, ranks));
}

Box nodes_of(const Box& cells, const Geometry& geometry) {
  if (cells.empty()) return {};
  Box nodes = cells;
  for (int axis = 0; axis < 3; ++axis) {
    if (cells.hi[axis] == geometry.cells()[axis]) nodes.hi[axis] = geometry.nodes()[axis];
  }
  return nodes;
}

Index3 halo_of(const GridSpec& spec) {
  Index3 halo;
  for (int axis = 0; axis < 3; ++axis) halo[axis] = spec.cells[axis] > 1 ? spec.halo : 0;
  return halo;
}

}  // namespace rondo::detail
