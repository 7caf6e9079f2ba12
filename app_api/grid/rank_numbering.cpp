#include "app_api/grid/rank_numbering.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "app_api/grid/decomposition.hpp"

namespace rondo::detail {
namespace {

/// Returns, for each layer of blocks along one axis, the layers that own the nodes which it stores, its own included.
std::vector<std::vector<HaloLink>> links_along(int axis, const GridSpec& spec, int layers) {
  const Geometry geometry(spec);
  Index3 blocks{1, 1, 1};
  blocks[axis] = layers;
  std::vector<Box> owned = cut({{}, spec.cells}, blocks);
  std::map<int, int> layer_ending_at;
  for (int layer = 0; layer < layers; ++layer) {
    owned[layer] = nodes_of(owned[layer], geometry);
    if (!owned[layer].empty()) layer_ending_at[owned[layer].hi[axis]] = layer;
  }

  const int length = geometry.nodes()[axis];
  std::vector<std::vector<HaloLink>> links(layers);
  for (const auto& [end, layer] : layer_ending_at) {
    std::map<int, std::int64_t> stored = {{layer, owned[layer].extent(axis)}};
    for (int depth = 0; depth < halo_of(spec)[axis]; ++depth) {
      for (const int node : {owned[layer].lo[axis] - 1 - depth, end + depth}) {
        const int wrapped = first_image(node, length);
        if (wrapped == node || !geometry.has_walls(axis)) ++stored[layer_ending_at.upper_bound(wrapped)->second];
      }
    }
    for (const auto& [owner, nodes] : stored) links[layer].push_back({owner, nodes});
  }
  return links;
}

// Below, the ranks stand in a row, host by host, and the task is to put the blocks into a matching row.

/// Orders the blocks tile by tile, with the shape of tile that leaves the least halo between hosts. This is exact where
/// equal hosts divide the grid evenly. A tile that lies along x gives row-major order, so the result is never worse
/// than that.
std::vector<int> row_of_tiles(const BlockGraph& graph, std::span<const int> hosts) {
  const auto tiled = [&](Index3 tile) {
    std::vector<int> row = row_major_numbering(static_cast<int>(hosts.size()));
    std::ranges::stable_sort(row, {}, [&](int block) {
      const Index3 at = Box{{}, graph.blocks}.at(block);
      return std::array{at.z / tile.z, at.y / tile.y, at.x / tile.x};
    });
    return row;
  };
  const auto halo = [&](Index3 tile) { return static_cast<double>(halo_between_hosts(graph, tiled(tile), hosts)); };
  return tiled(cheapest_blocks(static_cast<int>(std::ranges::count(hosts, hosts.front())), halo));
}

/// Sorts part of a row by cutting it in two, again and again: between hosts while it spans several, and then in half.
class Bisection {
 public:
  Bisection(const BlockGraph& graph, std::span<const int> hosts, std::vector<int>& row)
      : graph_(graph), hosts_(hosts), row_(row), place_(row.size(), -1) {}

  void arrange(int first, int end) {
    if (end - first < 2) return;
    const bool one_host = hosts_[first] == hosts_[end - 1];
    double lowest = std::numeric_limits<double>::infinity();
    Axes best_axes{};
    int best_split = 0;
    Axes axes = {2, 1, 0};
    do {
      sort_along(axes, first, end);
      const std::vector<std::int64_t> severed = severed_by_each_split(first, end);
      for (int split = first + 1; split < end; ++split) {
        if (one_host ? split != std::midpoint(first, end) : hosts_[split] == hosts_[split - 1]) continue;
        // The best cut has little halo, and lies between parts of like size.
        const double cost = (1.0 + static_cast<double>(severed[split - first])) / (split - first) / (end - split);
        if (cost < lowest) std::tie(lowest, best_axes, best_split) = std::tuple(cost, axes, split);
      }
    } while (std::ranges::prev_permutation(axes).found);

    sort_along(best_axes, first, end);
    arrange(first, best_split);
    arrange(best_split, end);
  }

 private:
  /// The slowest axis comes first.
  using Axes = std::array<int, 3>;

  void sort_along(Axes axes, int first, int end) {
    std::ranges::sort(row_.begin() + first, row_.begin() + end, {}, [&](int block) {
      const Index3 at = Box{{}, graph_.blocks}.at(block);
      return std::array{at[axes[0]], at[axes[1]], at[axes[2]]};
    });
    for (int i = first; i < end; ++i) place_[row_[i]] = i;
  }

  /// Element k is the halo between the first k blocks of the range and the rest of it.
  std::vector<std::int64_t> severed_by_each_split(int first, int end) const {
    std::vector<std::int64_t> severed(end - first + 1);
    for (int here = first; here < end; ++here) {
      for (const HaloLink& link : graph_.links[row_[here]]) {
        const int there = place_[link.owner];
        if (there < first || there >= end) continue;
        severed[std::min(here, there) + 1 - first] += link.nodes;
        severed[std::max(here, there) + 1 - first] -= link.nodes;
      }
    }
    std::partial_sum(severed.begin(), severed.end(), severed.begin());
    return severed;
  }

  const BlockGraph& graph_;
  std::span<const int> hosts_;
  std::vector<int>& row_;
  /// Where each block that has been sorted stands in the row.
  std::vector<int> place_;
};

}  // namespace

BlockGraph::BlockGraph(const GridSpec& spec, int ranks) : blocks(choose_blocks(spec, ranks)), links(ranks) {
  const std::array along = {links_along(0, spec, blocks.x), links_along(1, spec, blocks.y),
                            links_along(2, spec, blocks.z)};
  const Box all{{}, blocks};
  for (int block = 0; block < ranks; ++block) {
    const Index3 at = all.at(block);
    for (const HaloLink& z : along[2][at.z]) {
      for (const HaloLink& y : along[1][at.y]) {
        for (const HaloLink& x : along[0][at.x]) {
          const auto owner = static_cast<int>(all.offset({x.owner, y.owner, z.owner}));
          if (owner != block) links[block].push_back({owner, x.nodes * y.nodes * z.nodes});
        }
      }
    }
  }
}

std::vector<int> compact_numbering(const BlockGraph& graph, std::span<const int> hosts) {
  const auto size = static_cast<int>(hosts.size());
  std::vector<int> ranks = row_major_numbering(size);
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return hosts[rank]; });
  std::vector<int> hosts_in_row(hosts.begin(), hosts.end());
  std::ranges::sort(hosts_in_row);

  // Tiles suit regular jobs, and bisection the rest.
  std::vector<int> row = row_major_numbering(size);
  Bisection(graph, hosts_in_row, row).arrange(0, size);
  if (std::vector<int> tiles = row_of_tiles(graph, hosts_in_row);
      halo_between_hosts(graph, tiles, hosts_in_row) < halo_between_hosts(graph, row, hosts_in_row)) {
    row = std::move(tiles);
    Bisection inside_hosts(graph, hosts_in_row, row);
    for (int first = 0, end = 1; end <= size; ++end) {
      if (end == size || hosts_in_row[end] != hosts_in_row[first]) inside_hosts.arrange(std::exchange(first, end), end);
    }
  }

  std::vector<int> numbering(ranks.size());
  for (std::size_t i = 0; i < ranks.size(); ++i) numbering[ranks[i]] = row[i];
  return numbering;
}

std::vector<int> row_major_numbering(int ranks) {
  std::vector<int> numbering(ranks);
  std::iota(numbering.begin(), numbering.end(), 0);
  return numbering;
}

std::int64_t halo_between_hosts(const BlockGraph& graph, std::span<const int> numbering, std::span<const int> hosts) {
  std::vector<int> host_of_block(numbering.size());
  for (std::size_t rank = 0; rank < numbering.size(); ++rank) host_of_block[numbering[rank]] = hosts[rank];
  std::int64_t nodes = 0;
  for (std::size_t block = 0; block < graph.links.size(); ++block) {
    for (const HaloLink& link : graph.links[block]) {
      if (host_of_block[link.owner] != host_of_block[block]) nodes += link.nodes;
    }
  }
  return nodes;
}

}  // namespace rondo::detail
