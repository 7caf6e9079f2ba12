#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <rondo/grid.hpp>

// These functions decide which rank takes which block of a grid. Blocks are numbered as by `cut`. A "host" here is a
// machine, since a node is a point of the grid; `hosts` gives that of each rank.

namespace rondo::detail {

/// The grid nodes of block `owner` that another block keeps in its halo.
struct HaloLink {
  int owner = 0;
  std::int64_t nodes = 0;
};

/// The blocks that `decompose` cuts, and the links of each.
struct BlockGraph {
  BlockGraph(const GridSpec& spec, int ranks);

  Index3 blocks;
  std::vector<std::vector<HaloLink>> links;
};

/// Returns the block of each rank, such that each host has a compact group of blocks. So has each half of a host's
/// ranks, each half of those, and so on, since ranks with close numbers share caches. Rank 0 has block 0.
std::vector<int> compact_numbering(const BlockGraph& graph, std::span<const int> hosts);

/// Gives each rank the block of its own number.
std::vector<int> row_major_numbering(int ranks);

/// Returns the halo nodes, of all blocks together, whose owner is on another host.
std::int64_t halo_between_hosts(const BlockGraph& graph, std::span<const int> numbering, std::span<const int> hosts);

}  // namespace rondo::detail
