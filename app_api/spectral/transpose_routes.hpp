#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "app_api/redistribute/redistribution.hpp"
#include "app_api/spectral/distribution.hpp"

namespace rondo::detail {

/// One rank's view of where the ranks run.
struct RankPlaces {
  int rank;
  /// The ranks of its host, in rising order.
  std::vector<int> on_host;
  std::function<int(int rank)> host_of;
  int hosts = 1;
};

/// What one rank sends and receives in one round of messages.
struct Hop {
  BoxesByRank sent;
  BoxesByRank received;
};

/// The ways that the pieces of a transpose take, as far as one rank handles them.
///
/// Long pieces go straight to their targets. Short ones between two hosts are gathered into few messages, and take
/// three hops: to a rank of their own host, across to a rank of the other, and on to their targets.
struct TransposeRoutes {
  /// It looks only at the ranks that this rank's host trades with, and sends no message. Both ends of a piece see all
  /// pieces between their two hosts, and so choose the same way for it.
  TransposeRoutes(const Distribution& sources, const Distribution& targets, const RankPlaces& places,
                  std::int64_t bytes_per_index);

  bool has_gathered_pieces() const;

  Hop direct;
  std::array<Hop, 3> gathered;
};

/// Whether pieces between two hosts arrive sooner if they are gathered into so many messages.
bool is_gathering_faster(std::int64_t pieces, std::int64_t bytes, std::int64_t messages);

}  // namespace rondo::detail
