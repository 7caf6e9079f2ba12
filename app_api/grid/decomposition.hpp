#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include <rondo/grid.hpp>

namespace rondo::detail {

/// Returns the index from 0 up to `period` that is an image of this one.
inline int first_image(int index, int period) { return (index % period + period) % period; }

/// Cuts a box into nearly equal blocks, numbered fastest along x. Where there are too few indices, some are empty.
std::vector<Box> cut(const Box& whole, Index3 blocks);
/// Returns one of those blocks, given its place along each axis.
Box block_at(const Box& whole, Index3 blocks, Index3 block);

/// Cuts what lies in `outer` and not in `inner` into six boxes, of which some may be empty. `inner` must lie in `outer`
/// or be empty.
std::array<Box, 6> boxes_around(Box outer, const Box& inner);

/// Returns the way to write `ranks` as a product of three that costs least. Of equals, the one that cuts later axes
/// wins, since that leaves rows whole.
Index3 cheapest_blocks(int ranks, const std::function<double(Index3 blocks)>& cost);

/// Returns the extents of the largest box that `cut` makes.
Index3 largest_block(const Box& whole, Index3 blocks);

/// Returns the blocks along each axis, as `spec.ranks` asks or else with the least work for the busiest rank.
Index3 choose_blocks(const GridSpec& spec, int ranks);

/// Returns the cells of each of those blocks.
std::vector<Box> decompose(const GridSpec& spec, int ranks);

/// Returns the nodes that go with a box of cells.
Box nodes_of(const Box& cells, const Geometry& geometry);

/// Returns the halo's depth along each axis.
Index3 halo_of(const GridSpec& spec);

}  // namespace rondo::detail
