// Eager credit in a job whose equal shares of it are too small for one message.

#include <gtest/gtest.h>

#include "tests/simulator/simulation.hpp"

namespace rondo::sim {
namespace {

class ScarceCredit : public testing::Test {
 protected:
  static constexpr int ranks = 128;
  /// Each share is 4 KiB, and the pool has six grants.
  static constexpr std::size_t limit = 1 << 20;
  static constexpr std::size_t message_bytes = 12'000;

  static std::vector<char> message_of(int rank) {
    std::vector<char> message(message_bytes, static_cast<char>(rank));
    return message;
  }

  /// Ranks 0 and 1 share a host in one run, and not in the other.
  static void run(const Rank::Body& body) {
    for (const int ranks_in_a_row : {1, 16}) {
      Scenario scenario{.settings = {.eager_limit_bytes = 16 << 10, .unmatched_limit_bytes = limit}};
      for (int rank = 0; rank < ranks; ++rank) scenario.hosts.push_back(rank / ranks_in_a_row % 8);
      const Outcome outcome = simulate(scenario, body);
      EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
    }
  }

  /// Each of these ranks sends one message, so that between them they take all of rank 0's grants.
  static void take_grants(const Communicator& world, int first) {
    if (world.rank() >= first) world.send(message_of(world.rank()), 0);
    for (int from = first; world.rank() == 0 && from < ranks; ++from)
      EXPECT_EQ(world.receive_vector<char>(from), message_of(from));
    world.barrier();
  }

  /// Rank 1 sends to rank 0, which computes for a second before each receive. Only the last send is timed.
  static void expect_eager_after(int earlier_messages, Rank& rank) {
    const Communicator& world = rank.world();
    for (int i = 0; i <= earlier_messages && world.rank() < 2; ++i) {
      if (world.rank() == 0) {
        world.send(i, 1);
        rank.compute(1);
        EXPECT_EQ(world.receive_vector<char>(1), message_of(1));
        continue;
      }
      world.receive_vector<int>(0);
      const double start = rank.now();
      world.send(message_of(1), 0);
      if (i == 0 || i == earlier_messages) {
        EXPECT_EQ(rank.now() - start < 0.5, i > 0) << "message " << i;
      }
    }
  }
};

TEST_F(ScarceCredit, FirstShortSendDoesNotWaitForItsReceive) {
  run([](Rank& rank) {
    const Communicator& world = rank.world();
    const int other = world.rank() ^ 1;
    for (int tag = 0; tag < 8; ++tag) world.send(message_of(world.rank() + tag), other, tag);
    for (int tag = 7; tag >= 0; --tag) EXPECT_EQ(world.receive_vector<char>(other, tag), message_of(other + tag));
  });
}

TEST_F(ScarceCredit, ReceiveWithinAHostDoesNotWaitForASenderThatComputes) {
  const Scenario scenario{.hosts = {0, 0}, .settings = {.unmatched_limit_bytes = 40'000}};
  const Outcome outcome = simulate(scenario, [](Rank& rank) {
    const Communicator& world = rank.world();
    const std::vector<char> message = message_of(1);
    if (world.rank() == 1) {
      Request send = world.start_send(message, 0);
      rank.compute(100);
      send.wait();
    } else {
      // This probes first, so the message is announced before its receive is posted.
      EXPECT_EQ(world.receive_vector<char>(1), message);
      EXPECT_LT(rank.now(), 50);
    }
  });
  EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
}

TEST(FullInbox, ReceivesDoNotWaitForASenderThatComputes) {
  const Outcome outcome = simulate({.hosts = {0, 0}}, [](Rank& rank) {
    const std::vector<char> message(50'000, 'x');
    std::vector<Request> sends;
    for (int i = 0; i < 12; ++i) {
      if (rank.world().rank() == 1) {
        sends.push_back(rank.world().start_send(message, 0));
      } else {
        if (i == 0) rank.compute(10);
        EXPECT_EQ(rank.world().receive_vector<char>(1), message);
        EXPECT_LT(rank.now(), 50);
      }
    }
    if (rank.world().rank() == 1) rank.compute(100);
    wait_all(sends);
  });
  EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
}

TEST_F(ScarceCredit, GoesToAPeerThatTalks) {
  run([](Rank& rank) { expect_eager_after(1, rank); });
}

TEST_F(ScarceCredit, IsTakenBackFromPeersThatHaveFallenSilent) {
  run([](Rank& rank) {
    take_grants(rank.world(), 100);
    expect_eager_after(12, rank);
    // The silent ranks answer a recall from inside this call.
    rank.world().barrier();
  });
}

TEST_F(ScarceCredit, IsTakenBackFromChildrenThatHaveEnded) {
  run([](Rank& rank) {
    const Communicator alone = rank.world().split(rank.world().rank());
    if (rank.world().rank() == 0) {
      constexpr int children = 12;
      const Intercommunicator link =
          rank.spawn(alone, std::vector(children, 1), [](Rank& child) { child.parents()->send(message_of(2), 0); });
      for (int from = 0; from < children; ++from) EXPECT_EQ(link.receive_vector<char>(from), message_of(2));
      rank.compute(1);
    }
    expect_eager_after(12, rank);
  });
}

TEST_F(ScarceCredit, KeepsAFloodFromEveryRankWithinTheLimit) {
  constexpr int each = 6;
  std::size_t bytes_sent = 0;
  run([&](Rank& rank) {
    const Communicator& world = rank.world();
    if (world.rank() == 0) bytes_sent = 0;
    take_grants(world, 1);
    if (world.rank() > 0) {
      // The first of these fits a share.
      for (int i = 0; i < each; ++i) {
        const std::vector<char> message(i == 0 ? 3'000 : message_bytes);
        world.send(message, 0);
        bytes_sent += message.size();
      }
      return;
    }
    // This rank handles every frame, and receives nothing.
    for (int i = 0; i < 5'000; ++i) {
      world.try_probe(1, 99);
      rank.compute(1e-4);
    }
    EXPECT_LE(bytes_sent, limit);
    EXPECT_GT(bytes_sent, limit / 2);
    for (int i = 0; i < each * (ranks - 1); ++i) world.receive_vector<char>();
  });
}

}  // namespace
}  // namespace rondo::sim
