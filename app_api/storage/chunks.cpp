#include "app_api/storage/chunks.hpp"

#include <algorithm>

namespace rondo::storage {
namespace {

/// So many doubles fit into the cache for chunks that a reader of HDF5 has by default.
constexpr std::int64_t most_nodes_in_chunk = 1 << 16;
/// Chunks are not made so small that the mean part has more of them than this.
constexpr std::int64_t most_chunks_for_thin_parts = 64;

int rounded_up_quotient(int dividend, int divisor) {
  return static_cast<int>((std::int64_t{dividend} + divisor - 1) / divisor);
}

}  // namespace

Chunks Chunks::for_parts(const Box& region, std::span<const Box> parts) {
  const Index3 whole = region.hi - region.lo;
  Chunks chunks{region, whole};
  Index3& shape = chunks.shape;
  for (const Box& part : parts) {
    for (int axis = 0; axis < 3 && !part.empty(); ++axis) shape[axis] = std::min(shape[axis], part.extent(axis) + 1);
  }
  const std::int64_t fewest_nodes = region.size() / std::ssize(parts) / most_chunks_for_thin_parts;
  while (chunks.nodes_in_each() < std::min(fewest_nodes, most_nodes_in_chunk)) {
    const int shortest = std::ranges::min(
        {0, 1, 2}, {}, [&](int axis) { return shape[axis] < whole[axis] ? shape[axis] : most_nodes_in_chunk; });
    shape[shortest] = std::min(2 * shape[shortest], whole[shortest]);
  }
  while (chunks.nodes_in_each() > most_nodes_in_chunk) {
    const int longest = std::ranges::max({2, 1, 0}, {}, [&](int axis) { return shape[axis]; });
    shape[longest] = rounded_up_quotient(shape[longest], 2);
  }
  // The last chunks take their full room in the file, so they should be nearly full.
  for (int axis = 0; axis < 3; ++axis) {
    shape[axis] = rounded_up_quotient(whole[axis], rounded_up_quotient(whole[axis], shape[axis]));
  }
  return chunks;
}

Box Chunks::beginning_in(const Box& nodes) const {
  Box chunks;
  for (int axis = 0; axis < 3 && !nodes.empty(); ++axis) {
    chunks.lo[axis] = rounded_up_quotient(nodes.lo[axis] - region.lo[axis], shape[axis]);
    chunks.hi[axis] = rounded_up_quotient(nodes.hi[axis] - region.lo[axis], shape[axis]);
  }
  return chunks;
}

Box Chunks::meeting(const Box& nodes) const {
  Box chunks = beginning_in(nodes);
  for (int axis = 0; axis < 3 && !nodes.empty(); ++axis) {
    chunks.lo[axis] = (nodes.lo[axis] - region.lo[axis]) / shape[axis];
  }
  return chunks;
}

Box Chunks::nodes_of(const Box& chunks) const {
  const auto first_node = [&](Index3 chunk) {
    return region.lo + Index3{chunk.x * shape.x, chunk.y * shape.y, chunk.z * shape.z};
  };
  return {first_node(chunks.lo), first_node(chunks.hi)};
}

}  // namespace rondo::storage
