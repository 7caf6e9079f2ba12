// What the launcher decides before it starts a world of ranks.

#include <gmock/gmock.h>

#include "launch/launcher/connection_plan.hpp"

namespace rondo::launch {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr SocketLimits ample_limits{1 << 20, 1 << 30, 4096, 28'000};

std::optional<comm::RingPacing> ring_for(int hosts, int ranks_each, const Options& options = {},
                                         SocketLimits limits = ample_limits) {
  return plan_ring(std::vector(hosts, HostShare{"n7", ranks_each, limits}), options);
}

Options asking_for(Preconnect preconnect) {
  Options options;
  options.preconnect = preconnect;
  return options;
}

TEST(ConnectionPlan, ChoosesTheRingWhenCallersCouldFloodAListenerAndTheMeshFits) {
  EXPECT_FALSE(ring_for(1, 1'000));
  EXPECT_FALSE(ring_for(4, 24));
  EXPECT_TRUE(ring_for(4, 24, {}, {1 << 20, 1 << 30, 8, 28'000}));
  EXPECT_TRUE(ring_for(200, 24));
  EXPECT_FALSE(ring_for(200, 24, {}, {4096, 1 << 30, 4096, 28'000}));
  EXPECT_FALSE(ring_for(200, 24, asking_for(Preconnect::lazy)));
  EXPECT_TRUE(ring_for(2, 1, asking_for(Preconnect::ring)));
}

TEST(ConnectionPlan, SharesAHostsWindowAmongItsRanksWithinTheirBacklog) {
  EXPECT_EQ(ring_for(200, 24)->window, 2);
  EXPECT_EQ(ring_for(200, 128)->window, 1);
  EXPECT_EQ(ring_for(200, 8, {}, {1 << 20, 1 << 30, 3, 28'000})->window, 3);
}

TEST(ConnectionPlan, NamesTheSettingAndTheNumberThatTheRingLacks) {
  const auto refusal = [](SocketLimits limits) {
    return [=] { ring_for(200, 24, asking_for(Preconnect::ring), limits); };
  };
  EXPECT_THAT(refusal({4096, 1 << 30, 4096, 28'000}),
              ThrowsMessage<InputError>(
                  HasSubstr("4873 file descriptors for each rank on n7, where the hard limit (ulimit -Hn) is 4096")));
  EXPECT_THAT(refusal({1 << 20, 100'000, 4096, 28'000}),
              ThrowsMessage<InputError>(HasSubstr("116952 open files on n7, where fs.file-max")));
  EXPECT_THAT(refusal({1 << 20, 1 << 30, 4096, 10}), ThrowsMessage<InputError>(HasSubstr("49 local ports")));
  EXPECT_THAT(refusal({1 << 20, 1 << 30, 0, 28'000}), ThrowsMessage<InputError>(HasSubstr("net.core.somaxconn is 0")));
}

}  // namespace
}  // namespace rondo::launch
