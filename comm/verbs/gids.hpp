#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace rondo::comm {

/// One entry of a port's GID table.
struct Gid {
  enum class Kind : std::uint8_t { infiniband, roce_v1, roce_v2 };

  std::array<unsigned char, 16> bytes{};
  /// The index is into the port's own table, and means nothing to another node.
  std::uint8_t index = 0;
  Kind kind = Kind::infiniband;
};

/// Puts the likeliest to be routed first: RoCE v2 before v1, and IPv4 before IPv6 before link-local addresses.
void sort_by_preference(std::vector<Gid>& gids);

/// Returns the pairs that could lead from one port to another, the likeliest first. Both ends get the same order.
std::vector<std::pair<Gid, Gid>> gid_pairs(std::span<const Gid> of_initiator, std::span<const Gid> of_listener);

}  // namespace rondo::comm
