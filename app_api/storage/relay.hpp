#pragma once

#include <optional>
#include <vector>

#include <rondo/communicator.hpp>

namespace rondo::storage {

/// The way to a file for the ranks that cannot open it. On each host the first of those relays for the others, and rank
/// 0 for it, so that a host needs one connection.
struct Relay {
  /// Rank 0 must have the file. Collective.
  Relay(const Communicator& world, bool has_file);

  /// The ranks that have the file, and those of them that come before this one.
  int holders;
  int holders_before;
  /// A rank that has the file has no parent.
  std::optional<int> parent;
  std::vector<int> children;
  /// This is a duplicate of the world, if any rank lacks the file.
  std::optional<Communicator> ranks;
};

/// Some bytes of a file. Between a child and its parent, an empty range ends the child's turn.
struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t count = 0;
};

}  // namespace rondo::storage
