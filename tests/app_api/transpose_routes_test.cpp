#include "app_api/spectral/transpose_routes.hpp"

#include <gmock/gmock.h>

#include <set>

namespace rondo::test {
namespace {

/// A cube that goes from one set of blocks to another, on hosts of equal size.
struct TransposeJob {
  detail::TransposeRoutes routes_of(int rank) {
    const auto ranks = static_cast<int>(Box{{}, from}.size());
    const auto host_of = [&](int other) { return is_dealt ? other % (ranks / per_host) : other / per_host; };
    detail::RankPlaces places{rank, {}, [&](int other) {
                                looked_at.insert(other);
                                return host_of(other);
                              }};
    places.hosts = ranks / per_host;
    for (int other = 0; other < ranks; ++other) {
      if (host_of(other) == host_of(rank)) places.on_host.push_back(other);
    }
    const Index3 cells{edge, edge, edge};
    return {{.cuts = {cells, from}, .whole = {{}, cells}}, {.cuts = {cells, to}, .whole = {{}, cells}}, places, 16};
  }

  int edge;
  Index3 from;
  Index3 to;
  int per_host;
  bool is_dealt = false;
  std::set<int> looked_at{};
};

/// Counts the messages between the hosts of 36 ranks, and checks that each one's receiver expects it.
int messages_between_hosts(TransposeJob job) {
  std::vector<detail::TransposeRoutes> all;
  all.reserve(36);
  for (int rank = 0; rank < 36; ++rank) all.push_back(job.routes_of(rank));
  const auto host_of = [&](int rank) { return job.is_dealt ? rank % 3 : rank / 12; };
  const auto hop_of = [&](int rank, int hop) -> detail::Hop& {
    return hop < 3 ? all[rank].gathered[hop] : all[rank].direct;
  };
  int count = 0;
  for (int rank = 0; rank < 36; ++rank) {
    for (int hop = 0; hop < 4; ++hop) {
      for (const auto& [other, boxes] : hop_of(rank, hop).sent) {
        EXPECT_EQ(hop_of(other, hop).received[rank], boxes);
        count += host_of(other) != host_of(rank) ? 1 : 0;
      }
    }
  }
  return count;
}

TEST(TransposeRoutes, OfAllRanksFitTogetherAndGatherOnlyShortPieces) {
  // 36 slabs on three hosts have 6 * 12 * 12 pieces between hosts, of 576 B, 4.5 KiB and 70 KiB.
  for (const auto& [edge, expected] : {std::pair{36, 6 * 2}, {72, 6 * 11}, {180, 6 * 144}}) {
    for (const bool is_dealt : {false, true}) {
      EXPECT_EQ(messages_between_hosts({edge, {1, 1, 36}, {1, 36, 1}, 12, is_dealt}), expected) << edge;
    }
  }
}

TEST(TransposeRoutes, AreFoundAmongPartnersAndSpreadOverAHostsRanks) {
  // Each of 4,800 pencils trades with 60 others, which lie on 60 hosts.
  TransposeJob job{240, {80, 1, 60}, {80, 60, 1}, 16};
  std::size_t from_host = 0;
  for (int rank = 160; rank < 176; ++rank) {
    const detail::TransposeRoutes routes = job.routes_of(rank);
    EXPECT_EQ(routes.direct.sent.size(), 1U);
    EXPECT_LE(routes.gathered[1].sent.size(), 8U);
    from_host += routes.gathered[1].sent.size();
  }
  EXPECT_EQ(from_host, 59U);
  EXPECT_EQ(job.looked_at.size(), 16U * 60);
}

}  // namespace
}  // namespace rondo::test
