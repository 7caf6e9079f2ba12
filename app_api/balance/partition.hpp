#pragma once

#include <rondo/balance.hpp>

namespace rondo::detail {

/// Whether any rank has a transform on the grid. Collective.
bool has_transform(const Grid& grid);

/// Slabs are cut across this axis, which is the last that is resolved.
int slab_axis(const Geometry& geometry);

// These two take costs as `partition` does. Both are collective.
Partition partition_into_slabs(const Grid& grid, std::span<const double> costs);
Partition partition_into_boxes(const Grid& grid, std::span<const double> costs);

}  // namespace rondo::detail
