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

/// Starts an all-to-all on each of two communicators, in an order that differs from rank to rank.
void start_two_alltoalls(Rank& rank) {
  constexpr int each = 64;
  const std::array ranks{rank.world(), rank.world().dup()};
  const int size = ranks[0].size();
  const std::vector<int> outgoing(each * size, ranks[0].rank());
  const std::vector<Block> blocks = adjacent_blocks(std::vector<std::size_t>(size, each));
  std::array incoming{outgoing, outgoing};
  std::array<Request, 2> requests;
  for (const int which : {ranks[0].rank() % 2, 1 - ranks[0].rank() % 2}) {
    requests[which] = which == 0 ? ranks[0].start_alltoall(outgoing, incoming[0])
                                 : ranks[1].start_alltoallv(outgoing, blocks, incoming[1], blocks);
  }
  wait_all(requests);
  for (int from = 0; from < size; ++from) EXPECT_EQ(incoming[0][from * each], from);
  EXPECT_EQ(incoming[0], incoming[1]);
}

TEST_F(SimulatedConnectStorm, StartedAlltoallsRunTheRingThatWasPutOff) {
  scenario.hosts.resize(4 * ranks_per_host);
  const auto longest_queue = [&] {
    const Outcome outcome = simulate(scenario, start_two_alltoalls);
    EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
    return std::ranges::max(outcome.hosts, {}, &HostCounts::longest_queue).longest_queue;
  };
  // Each of the two rings has its window.
  EXPECT_GT(longest_queue(), 2 * ring.window);
  scenario.ring = ring;
  scenario.ring->harmless_peers = 16;
  EXPECT_LE(longest_queue(), 2 * ring.window);
}

}  // namespace
}  // namespace rondo::sim
