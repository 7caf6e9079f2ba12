// Each test has one fault, and checks how the job ends.

#include <gmock/gmock.h>

#include "tests/simulator/simulation.hpp"

namespace rondo::sim {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Scenario one_rank_on_each_of(int hosts, const Conditions& conditions = {}) {
  Scenario scenario{.conditions = conditions};
  for (int host = 0; host < hosts; ++host) scenario.hosts.push_back(host);
  return scenario;
}

void transpose(Rank& rank) {
  constexpr int each = 1'000;
  const Communicator& world = rank.world();
  std::vector<int> incoming(each * world.size());
  world.alltoall(std::vector(incoming.size(), world.rank()), incoming);
  for (int from = 0; from < world.size(); ++from) EXPECT_EQ(incoming[each * from + each - 1], from);
}

/// Ranks 0 and 1 wait for each other, while the others compute for an hour.
void wait_for_each_other(Rank& rank) {
  if (rank.world().rank() > 1) return rank.compute(3'600);
  rank.world().receive({}, 1 - rank.world().rank());
}

TEST(Faults, RefusedCallsAreRepeatedUntilEachPairHasOneConnection) {
  const Outcome outcome = simulate(one_rank_on_each_of(12, {.refusal_chance = 0.6}), transpose);
  EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
  for (const HostCounts& host : outcome.hosts) EXPECT_EQ(host.sockets, 11);
  EXPECT_GT(outcome.hosts[0].refusals, 0);
}

TEST(Faults, HostThatAlwaysRefusesIsNamedAfterTheTimeOut) {
  const Outcome outcome = simulate(one_rank_on_each_of(2, {.refusal_chance = 1}), transpose);
  EXPECT_THAT(outcome.report, AllOf(testing::ContainsRegex("cannot reach rank (0 on host0|1 on host1)"),
                                    HasSubstr("Connection refused")));
  EXPECT_NEAR(outcome.seconds, comm::Settings().connect_timeout_seconds + 1, 1);
}

TEST(Faults, JobGoesOnOverBothTransportsWhenEndpointsRunOut) {
  const Outcome outcome = simulate(one_rank_on_each_of(12, {.endpoints = 8}), transpose);
  EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
  EXPECT_EQ(std::ranges::max(outcome.hosts, {}, &HostCounts::endpoints).endpoints, 8);
}

TEST(Faults, WantOfSocketsIsNamedAndNotTakenForADeadlock) {
  const Outcome outcome = simulate(one_rank_on_each_of(12, {.sockets = 8}), transpose);
  EXPECT_EQ(outcome.ending, Ending::failed);
  EXPECT_THAT(outcome.report, HasSubstr("Too many open files"));
}

TEST(Faults, WaitForADeadRankIsTracedToIt) {
  Scenario scenario = one_rank_on_each_of(3);
  scenario.death = {comm::ProcessId{2}, 20};
  const Outcome outcome = simulate(scenario, [](Rank& rank) {
    if (rank.world().rank() == 2) return rank.compute(60);
    rank.world().receive({}, rank.world().rank() + 1);
  });
  EXPECT_THAT(outcome.report, HasSubstr("0 -> 1 -> 2 lead to a rank that has finished"));
  EXPECT_NEAR(outcome.seconds, 20.5, 0.5);
}

TEST(Faults, CycleOfTwoAmongTwoThousandRanksThatComputeIsCaughtWithinASecond) {
  Scenario scenario;
  for (int rank = 0; rank < 2'000; ++rank) scenario.hosts.push_back(rank % 20);
  const Outcome outcome = simulate(scenario, wait_for_each_other);
  EXPECT_THAT(outcome.report, HasSubstr("cycle 0 -> 1 -> 0"));
  EXPECT_LT(outcome.seconds, 1);
}

TEST(Faults, CycleIsCaughtHoweverLongAQueryTakes) {
  const Outcome outcome = simulate(one_rank_on_each_of(20, {.launcher = {.mean_seconds = 10}}), wait_for_each_other);
  EXPECT_THAT(outcome.report, HasSubstr("cycle 0 -> 1 -> 0"));
  EXPECT_LT(outcome.seconds, 1'000);
}

// A child starts in a larger job than its parent did, and so has less credit for each peer.
TEST(Spawn, ChildGetsItsCreditBackFromAParentThatHasMore) {
  constexpr int messages = 200;
  const std::vector<char> message(1'000);
  const auto child = [&](Rank& rank) {
    if (rank.world().rank() != 0) return;
    // Each send is short and the earlier ones have been received, so none may wait for its receive.
    for (int i = 0; i < messages; ++i) {
      rank.parents()->send(message, 0, 1);
      rank.parents()->send(i, 0, 2);
      rank.compute(0.01);
    }
  };
  for (const int host : {0, 1}) {
    const Outcome outcome = simulate({.hosts = {0}, .settings = {.unmatched_limit_bytes = 256 << 10}}, [&](Rank& rank) {
      const Intercommunicator children = rank.spawn(rank.world(), std::vector(15, host), child);
      for (int i = 0; i < messages; ++i) {
        children.receive_vector<int>(0, 2);
        children.receive_vector<char>(0, 1);
      }
    });
    EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
  }
}

}  // namespace
}  // namespace rondo::sim
