#pragma once

#include <span>

#include <rondo/box.hpp>

namespace rondo::storage {

/// How the nodes of a field lie in a file: in chunks of one shape that follow each other, fastest along x. Each is a
/// plain array, also where it reaches past the region. A contiguous dataset is a single chunk.
struct Chunks {
  /// Chooses chunks for ranks that hold these parts of the region. A chunk goes to the rank that holds its first node,
  /// and lies in that rank's part and those next to it, unless some parts are very much thinner than the others.
  static Chunks for_parts(const Box& region, std::span<const Box> parts);

  std::int64_t nodes_in_each() const { return Box{{}, shape}.size(); }
  /// Returns the numbers of the chunks whose first nodes are among these.
  Box beginning_in(const Box& nodes) const;
  /// Returns the numbers of the chunks that have any of these nodes.
  Box meeting(const Box& nodes) const;
  Box nodes_of(const Box& chunks) const;
  Box nodes_of(Index3 chunk) const { return nodes_of(Box{chunk, chunk + Index3{1, 1, 1}}); }
  /// Returns the count of the nodes that come before a chunk in the file.
  std::int64_t nodes_before(Index3 chunk) const { return meeting(region).offset(chunk) * nodes_in_each(); }

  Box region;
  Index3 shape;
};

}  // namespace rondo::storage
