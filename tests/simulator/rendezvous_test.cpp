// The rendezvous on transports that get and put: within a node, and between nodes with RDMA.

#include <gmock/gmock.h>

#include <numeric>

#include <rondo/detail/region.hpp>

#include "tests/simulator/simulation.hpp"

namespace rondo::sim {
namespace {

/// Elements in a region, or in ordinary memory.
class MessageData {
 public:
  static constexpr std::size_t count = 25'001;

  MessageData(const Communicator& world, bool is_in_region)
      : region_(world, is_in_region ? count * sizeof(int) : 0), ordinary_(is_in_region ? 0 : count) {}

  std::span<int> span() {
    return {ordinary_.empty() ? reinterpret_cast<int*>(region_.data()) : ordinary_.data(), count};
  }

 private:
  comm::Region region_;
  std::vector<int> ordinary_;
};

/// Rank 0 sends rank 1 one long message. Returns the bytes that each of them has moved by get or put.
std::array<std::uint64_t, 2> send_once(const Scenario& scenario, bool from_region, bool into_region) {
  std::array<std::uint64_t, 2> moved{};
  const Outcome outcome = simulate(scenario, [&](Rank& rank) {
    const Communicator& world = rank.world();
    MessageData data(world, world.rank() == 0 ? from_region : into_region);
    std::vector<int> expected(MessageData::count);
    std::iota(expected.begin(), expected.end(), 1);
    world.barrier();
    if (world.rank() == 0) std::ranges::copy(expected, data.span().begin());
    world.rank() == 0 ? world.send(data.span(), 1) : void(world.receive(data.span()));
    EXPECT_TRUE(std::ranges::equal(data.span(), expected));
    moved[world.rank()] = comm::traffic_of(world).direct_bytes;
  });
  EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
  return moved;
}

TEST(Rendezvous, PutsOnlyIntoARegionFromOrdinaryMemoryAndOtherwiseGets) {
  const Scenario scenario{.hosts = {0, 1}, .conditions = {.endpoints = 1}};
  constexpr std::uint64_t all = MessageData::count * sizeof(int);
  EXPECT_THAT(send_once(scenario, false, false), testing::ElementsAre(0, all));
  EXPECT_THAT(send_once(scenario, true, false), testing::ElementsAre(0, all));
  EXPECT_THAT(send_once(scenario, true, true), testing::ElementsAre(0, all));
  EXPECT_THAT(send_once(scenario, false, true), testing::ElementsAre(all, 0));
}

TEST(Rendezvous, SurvivesRefusalsAtAnyStepAndIsNoDeadlockHoweverSlow) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Conditions conditions{.wire = {1e-4, 0.3}, .frames_per_link = 1, .endpoints = 1, .unregistered_chance = 0.1};
    send_once({.seed = seed, .hosts = {0, 1}, .conditions = conditions}, (seed & 1) != 0, (seed & 2) != 0);
  }
}

/// An exception ends one rank's transfer before the other rank has touched it, and the buffer then gets another use.
void abandon_transfer(const Scenario& scenario, int abandoning_rank, bool in_region) {
  bool has_completed = false;
  const Outcome outcome = simulate(scenario, [&](Rank& rank) {
    const Communicator& world = rank.world();
    MessageData data(world, in_region && world.rank() == abandoning_rank);
    world.barrier();
    if (world.rank() == 1 && abandoning_rank == 1) world.probe();
    if (world.rank() == 1 && abandoning_rank == 0) rank.compute(1);
    try {
      Request request = world.rank() == 0 ? world.start_send(data.span(), 1) : world.start_receive(data.span());
      if (world.rank() == abandoning_rank) throw Error("gave up halfway");
      if (world.rank() == 0) rank.compute(1);
      request.wait();
      has_completed = true;
    } catch (const Error&) {
      std::ranges::fill(data.span(), -1);
      rank.compute(2);
      EXPECT_THAT(data.span(), testing::Each(-1));
      throw;
    }
  });
  EXPECT_THAT(outcome.report, testing::HasSubstr("gave up halfway"));
  EXPECT_FALSE(has_completed);
}

TEST(Rendezvous, AbandonedSendIsNotReadWithinANode) {
  for (const bool in_region : {false, true}) abandon_transfer({.hosts = {0, 0}}, 0, in_region);
}

TEST(Rendezvous, AbandonedTransferIsNotTouchedFromAnotherNode) {
  for (const int rank : {0, 1}) abandon_transfer({.hosts = {0, 1}, .conditions = {.endpoints = 1}}, rank, true);
}

}  // namespace
}  // namespace rondo::sim
