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

TEST(TransposeRoutes, OfAllRanksFitTogetherAndGatherOnlyShortPieces) {
  // 36 slabs on three hosts have 6 * 12 * 12 pieces between hosts, of 576 B, 4.5 KiB and 70 KiB.
  for (const auto& [edge, expected] : {std::pair{36, 6}, {72, 6 * 3}, {180, 6 * 144}}) {
    for (const bool is_dealt : {false, true}) {
      TransposeJob job{edge, {1, 1, 36}, {1, 36, 1}, 12, is_dealt};
      std::vector<detail::TransposeRoutes> all;
      for (int rank = 0; rank < 36; ++rank) all.push_back(job.routes_of(rank));
      int between_hosts = 0;
      for (int rank = 0; rank < 36; ++rank) {
        for (int number = 0; number < 4; ++number) {
          const auto leg_of = [&](int r) -> detail::Leg& {
            return number < 3 ? all[r].gathered[number] : all[r].direct;
          };
          for (const auto& [other, boxes] : leg_of(rank).sent) {
            ASSERT_EQ(leg_of(other).received[rank], boxes);
            between_hosts += (is_dealt ? other % 3 != rank % 3 : other / 12 != rank / 12) ? 1 : 0;
          }
        }
      }
      EXPECT_EQ(between_hosts, expected) << edge;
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
