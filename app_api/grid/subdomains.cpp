#include "app_api/grid/subdomains.hpp"

#include <algorithm>

#include "app_api/grid/decomposition.hpp"

namespace rondo::detail {
namespace {

/// Returns the index from 0 up to `period` that is an image of this one.
int first_image(int index, int period) { return (index % period + period) % period; }

bool meets_an_image(const Box& subdomain, const Box& cells, Index3 period) {
  for (int axis = 0; axis < 3; ++axis) {
    // The first image of `cells` that ends past the start of the subdomain is the one that may meet it.
    const int past_start = cells.hi[axis] - 1 - subdomain.lo[axis];
    const int overhang = period[axis] != 0 ? first_image(past_start, period[axis]) : past_start;
    if (overhang < 0 || overhang >= cells.extent(axis) + subdomain.extent(axis) - 1) return false;
  }
  return !subdomain.empty();
}

}  // namespace

Box Subdomains::operator[](int rank) const {
  return is_regular() ? block_at({{}, cells_}, blocks_, Box{{}, blocks_}.at(rank)) : (*list_)[rank];
}

int Subdomains::layer_of(int axis, int cell) const {
  return static_cast<int>(((cell + std::int64_t{1}) * blocks_[axis] - 1) / cells_[axis]);
}

int Subdomains::owner_of(Index3 cell) const {
  if (is_regular()) {
    return static_cast<int>(Box{{}, blocks_}.offset({layer_of(0, cell.x), layer_of(1, cell.y), layer_of(2, cell.z)}));
  }
  const auto owner = std::ranges::find_if(*list_, [&](const Box& box) { return box.contains(cell); });
  return static_cast<int>(owner - list_->begin());
}

std::vector<int> Subdomains::layers_meeting(int axis, int from, int to, bool is_periodic) const {
  const int length = cells_[axis];
  const int end = std::min(to, is_periodic ? from + length : length);
  std::vector<int> layers;
  for (int index = is_periodic ? from : std::max(from, 0); index < end;) {
    const int cell = first_image(index, length);
    Index3 block;
    block[axis] = layer_of(axis, cell);
    if (layers.empty() || layers.front() != block[axis]) layers.push_back(block[axis]);
    index += block_at({{}, cells_}, blocks_, block).hi[axis] - cell;
  }
  std::ranges::sort(layers);
  return layers;
}

std::vector<int> Subdomains::meeting(const Box& cells, Index3 period) const {
  std::vector<int> ranks;
  if (cells.empty()) return ranks;
  if (!is_regular()) {
    for (int rank = 0; rank < size(); ++rank) {
      if (meets_an_image((*list_)[rank], cells, period)) ranks.push_back(rank);
    }
    return ranks;
  }
  const auto along = [&](int axis) { return layers_meeting(axis, cells.lo[axis], cells.hi[axis], period[axis] != 0); };
  const std::vector<int> along_x = along(0);
  const std::vector<int> along_y = along(1);
  for (const int z : along(2)) {
    for (const int y : along_y) {
      for (const int x : along_x) ranks.push_back(static_cast<int>(Box{{}, blocks_}.offset({x, y, z})));
    }
  }
  return ranks;
}

std::span<const Box> Subdomains::all() const {
  if (!list_) list_ = std::make_shared<const std::vector<Box>>(cut({{}, cells_}, blocks_));
  return *list_;
}

}  // namespace rondo::detail
