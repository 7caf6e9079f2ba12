// The connect storm, on hosts of 24 ranks. RONDO_TEST_HOSTS says how many; it was reported on 200.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>

#include "tests/simulator/scale.hpp"
#include "tests/simulator/simulation.hpp"

namespace rondo::sim {
namespace {

class SimulatedConnectStorm : public testing::Test {
 protected:
  static constexpr int ranks_per_host = 24;

  SimulatedConnectStorm() {
    for (int rank = 0; rank < ranks; ++rank) scenario.hosts.push_back(rank / ranks_per_host);
  }

  /// Every rank first talks to rank 0, as in a gather that does not go by way of the hosts' leaders.
  static void gather_ranks(Rank& rank) {
    const Communicator& world = rank.world();
    if (world.rank() != 0) return world.send(std::array{world.rank()}, 0);
    for (int from = 1; from < world.size(); ++from) EXPECT_EQ(world.receive_vector<int>(from), std::vector{from});
  }

  Outcome run() const {
    Outcome outcome = simulate(scenario, gather_ranks);
    EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
    const HostCounts& first = outcome.hosts.front();
    fmt::print("{} ranks took {:.2f} s. The first host: longest queue {}, {} overflows, {} time-outs, {} sockets\n",
               ranks, outcome.seconds, first.longest_queue, first.overflows, first.timeouts, first.sockets);
    return outcome;
  }

  const int ranks = ranks_per_host * from_environment("RONDO_TEST_HOSTS", 20);
  /// The queue is Linux's default before 5.4.
  Scenario scenario{.conditions = {.backlog = 128}};
  /// What the launcher chooses for such hosts.
  const comm::RingPacing ring{.window = 2, .steps_between_barriers = 64};
};

TEST_F(SimulatedConnectStorm, UnpacedConnectsOverflowTheFirstHostAndTimeOut) {
  const Outcome outcome = run();
  EXPECT_GT(outcome.hosts.front().overflows, ranks / 2);
  EXPECT_GT(outcome.hosts.front().timeouts, 0);
  for (const HostCounts& host : std::span(outcome.hosts).subspan(1)) EXPECT_EQ(host.overflows, 0);
}

TEST_F(SimulatedConnectStorm, PacedRingConnectsEveryPairOnceAndOverflowsNothing) {
  scenario.ring = ring;
  for (const HostCounts& host : run().hosts) {
    EXPECT_EQ(host.sockets, ranks_per_host * (ranks - ranks_per_host));
    EXPECT_LE(host.longest_queue, ring.window);
    EXPECT_EQ(host.overflows + host.timeouts, 0);
  }
}

TEST_F(SimulatedConnectStorm, PacedRingKeepsItsWindowWhileARankIsStopped) {
  scenario.ring = ring;
  scenario.stop = {.process = comm::ProcessId{5}, .at_seconds = 0.005, .for_seconds = 5};
  const Outcome outcome = run();
  EXPECT_GT(outcome.seconds, 5);
  for (const HostCounts& host : outcome.hosts) EXPECT_LE(host.longest_queue, ring.window);
}

}  // namespace
}  // namespace rondo::sim
