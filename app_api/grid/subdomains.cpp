#include "app_api/grid/subdomains.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <utility>

#include "app_api/grid/decomposition.hpp"

namespace rondo::detail {
namespace {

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

/// The tree halves `ranks` again and again. A part of two or more ranks has the box round their cells in `bounds`, at
/// the place where its second half begins.
struct Subdomains::List {
  explicit List(std::vector<Box> all) : boxes(std::move(all)) {
    for (int rank = 0; rank < std::ssize(boxes); ++rank) {
      if (!boxes[rank].empty()) ranks.push_back(rank);
    }
    bounds.resize(ranks.size());
    whole = build(0, ranks.size());
    for (int axis = 0; axis < 3; ++axis)
      is_cut[axis] =
          std::ranges::any_of(ranks, [&](int rank) { return boxes[rank].extent(axis) < whole.extent(axis); });
  }

  Box build(std::size_t first, std::size_t end) {
    Box around = boxes[ranks.at(first)];
    if (end - first == 1) return around;
    for (std::size_t i = first; i < end; ++i) {
      const Box& box = boxes[ranks[i]];
      for (int axis = 0; axis < 3; ++axis)
        around = around.with(axis, std::min(around.lo[axis], box.lo[axis]), std::max(around.hi[axis], box.hi[axis]));
    }
    // The halves part along the axis on which a box takes the least of the length.
    const Box& sample = boxes[ranks[first]];
    const int axis = std::ranges::min({0, 1, 2}, {}, [&](int a) { return 1.0 * sample.extent(a) / around.extent(a); });
    const std::size_t middle = std::midpoint(first, end);
    std::ranges::nth_element(ranks.begin() + first, ranks.begin() + middle, ranks.begin() + end, {},
                             [&](int rank) { return boxes[rank].lo[axis] + boxes[rank].hi[axis]; });
    build(first, middle);
    build(middle, end);
    return bounds[middle] = around;
  }

  void find(const Box& cells, Index3 period, std::size_t first, std::size_t end, std::vector<int>& found) const {
    const std::size_t middle = std::midpoint(first, end);
    if (!meets_an_image(end - first == 1 ? boxes[ranks[first]] : bounds[middle], cells, period)) return;
    if (end - first == 1) return found.push_back(ranks[first]);
    find(cells, period, first, middle, found);
    find(cells, period, middle, end, found);
  }

  std::vector<Box> boxes;
  /// These are the ranks that have cells.
  std::vector<int> ranks;
  std::vector<Box> bounds;
  Box whole;
  std::array<bool, 3> is_cut{};
};

Subdomains::Subdomains(std::vector<Box> boxes) : list_(std::make_shared<List>(std::move(boxes))) {
  cells_ = list_->whole.hi;
}

int Subdomains::size() const {
  return static_cast<int>(is_regular() ? Box{{}, blocks_}.size() : std::ssize(list_->boxes));
}

bool Subdomains::is_cut(int axis) const {
  return is_regular() ? blocks_[axis] > 1 && cells_[axis] > 1 : list_->is_cut[axis];
}

bool operator==(const Subdomains& a, const Subdomains& b) {
  if (a.is_regular() && b.is_regular()) return a.cells_ == b.cells_ && a.blocks_ == b.blocks_;
  if (a.list_ == b.list_) return true;
  return a.size() == b.size() &&
         std::ranges::all_of(std::views::iota(0, a.size()), [&](int rank) { return a[rank] == b[rank]; });
}

Box Subdomains::operator[](int rank) const {
  return is_regular() ? block_at({{}, cells_}, blocks_, Box{{}, blocks_}.at(rank)) : list_->boxes[rank];
}

int Subdomains::layer_of(int axis, int cell) const {
  return static_cast<int>(((cell + std::int64_t{1}) * blocks_[axis] - 1) / cells_[axis]);
}

int Subdomains::owner_of(Index3 cell) const {
  if (is_regular()) {
    return static_cast<int>(Box{{}, blocks_}.offset({layer_of(0, cell.x), layer_of(1, cell.y), layer_of(2, cell.z)}));
  }
  return meeting({cell, cell + Index3{1, 1, 1}}, {}).at(0);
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
    list_->find(cells, period, 0, list_->ranks.size(), ranks);
    std::ranges::sort(ranks);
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
  if (!list_) list_ = std::make_shared<List>(cut({{}, cells_}, blocks_));
  return list_->boxes;
}

}  // namespace rondo::detail
