#include <chrono>

#include "tests/comm/conformance.hpp"

namespace rondo::test {
namespace {

using Collectives = Conformance;
using Elements = std::vector<std::int64_t>;

/// The counts fit a slot of the `CollectiveBuffer`, just exceed one, and exceed both the buffer and the eager limit.
constexpr std::array<std::size_t, 4> element_counts{0, 1, 7, 20'000};

/// Some are empty and some are long.
std::size_t uneven_count(int from, int to) { return (from + 2 * to) % 5 == 4 ? 9'000 : (from + to) % 3; }

std::vector<Block> blocks_of(int ranks, const std::function<std::size_t(int)>& count) {
  std::vector<std::size_t> counts(ranks);
  for (int rank = 0; rank < ranks; ++rank) counts[rank] = count(rank);
  return adjacent_blocks(counts);
}

TEST_P(Collectives, BarrierHoldsEveryRankUntilTheLastHasCome) {
  run_at_several_sizes([](const Communicator& world) {
    const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
    for (int round = 0; round < 20; ++round) {
      const auto entered = now();
      world.barrier();
      const auto left = now();
      EXPECT_GE(left, world.allreduce(entered, Max{}));
    }
  });
}

TEST_P(Collectives, StartedBarrierAdvancesInsideOtherCalls) {
  run(3, [](const Communicator& world) {
    // Rank 2 enters only after rank 0 has seen that the barrier is not done.
    if (world.rank() == 2) world.receive({}, 0);
    Request barrier = world.start_barrier();
    if (world.rank() == 0) {
      EXPECT_FALSE(barrier.test());
      world.send({}, 2);
    }
    EXPECT_EQ(world.allreduce(1), 3);
    EXPECT_TRUE(barrier.test());
  });
}

TEST_P(Collectives, StartedBroadcastsOverlap) {
  run_at_several_sizes([](const Communicator& world) {
    for (const std::size_t count : element_counts) {
      Elements first = pattern(count, world.rank());
      Elements last = first;
      Request from_first = world.start_broadcast(first, 0);
      world.start_broadcast(last, world.size() - 1).wait();
      from_first.wait();
      EXPECT_EQ(first, pattern(count, 0));
      EXPECT_EQ(last, pattern(count, world.size() - 1));
    }
  });
}

TEST_P(Collectives, StartedOnesKeepTheirBlocksAndOperatorsAndAdvanceInsideAReceive) {
  run(4, [](const Communicator& world) {
    const int rank = world.rank();
    const auto weighted = [](int weight) {
      return [weights = std::vector{weight}](int left, int right) { return weights.front() * left + right; };
    };
    // The last rank starts only when the first has, so every collective of the first outlives its arguments.
    if (rank == 3) world.receive({}, 0);
    int sum = rank + 1;
    const std::array mine{rank};
    std::array<int, 4> all{};
    int before = -1;
    std::optional<Communicator> copy;
    std::array requests{world.start_allreduce(sum, weighted(10)),
                        world.start_allgatherv(mine, all, blocks_of(4, [](int /*rank*/) { return 1; })),
                        world.start_exclusive_scan(mine, before), world.start_dup(copy)};
    if (rank == 0) {
      world.send({}, 3);
      world.receive({}, 3);
    }
    wait_all(requests);
    if (rank == 3) world.send({}, 0);
    EXPECT_EQ(sum, 10 * 12 + 34);
    EXPECT_THAT(all, testing::ElementsAre(0, 1, 2, 3));
    EXPECT_EQ(before, rank == 0 ? -1 : rank * (rank - 1) / 2);
    EXPECT_EQ(copy->allreduce(1), 4);
  });
}

TEST_P(Collectives, NeighboursGetTheirPartsInOrderEvenIfListedTwice) {
  run_at_several_sizes([](const Communicator& world) {
    const int left = (world.rank() + world.size() - 1) % world.size();
    const int right = (world.rank() + 1) % world.size();
    const Neighbours twice{.sources = {left, left}, .destinations = {right, right}};
    for (const std::size_t count : element_counts) {
      Elements incoming(2 * count);
      world.neighbour_alltoall(twice, joined(2, [&](int part) { return pattern(count, world.rank(), part); }),
                               incoming);
      EXPECT_EQ(incoming, joined(2, [&](int part) { return pattern(count, left, part); }));
      world.neighbour_allgather(twice, pattern(count, world.rank()), incoming);
      EXPECT_EQ(incoming, joined(2, [&](int /*part*/) { return pattern(count, left); }));
    }
  });
}

TEST_P(Collectives, NeighboursWaitForNoOtherRankEvenInTheFirstCollective) {
  run(3, [](const Communicator& world) {
    const Communicator ranks = world.dup();
    const int rank = ranks.rank();
    // Rank 0, which leads its host, comes only when rank 1 has finished.
    if (rank == 0) {
      world.receive({}, 1);
      return ranks.neighbour_allgather({}, rank, {});
    }
    const int other = 3 - rank;
    int heard = 0;
    ranks.neighbour_allgather({.sources = {other}, .destinations = {other}}, rank, heard);
    EXPECT_EQ(heard, other);
    if (rank == 1) world.send({}, 0);
  });
}

TEST_P(Collectives, BroadcastFromAnyRoot) {
  run_at_several_sizes([](const Communicator& world) {
    for (const std::size_t count : element_counts) {
      for (int root = 0; root < world.size(); ++root) {
        Elements data = pattern(count, world.rank());
        world.broadcast(data, root);
        EXPECT_EQ(data, pattern(count, root));
      }
    }
  });
}

TEST_P(Collectives, ScatterUndoesGather) {
  run_at_several_sizes([](const Communicator& world) {
    const int root = world.size() / 2;
    for (const std::size_t count : element_counts) {
      const Elements expected =
          joined(world.rank() == root ? world.size() : 0, [&](int rank) { return pattern(count, rank); });
      Elements all(expected.size());
      world.gather(pattern(count, world.rank()), all, root);
      EXPECT_EQ(all, expected);

      Elements mine(count);
      world.scatter(all, mine, root);
      EXPECT_EQ(mine, pattern(count, world.rank()));
    }
  });
}

TEST_P(Collectives, ScattervUndoesGathervWithBlocksInAnyOrder) {
  run_at_several_sizes([](const Communicator& world) {
    const int last = world.size() - 1;
    const auto part = [](int rank) { return pattern(uneven_count(rank, 1), rank); };
    const int parts_here = world.rank() == last ? world.size() : 0;
    const Elements reversed = joined(parts_here, [&](int place) { return part(last - place); });
    std::vector<Block> blocks = blocks_of(parts_here, [&](int place) { return part(last - place).size(); });
    std::ranges::reverse(blocks);

    Elements all(reversed.size());
    world.gatherv(part(world.rank()), all, blocks, last);
    EXPECT_EQ(all, reversed);

    Elements mine(part(world.rank()).size());
    world.scatterv(all, blocks, mine, last);
    EXPECT_EQ(mine, part(world.rank()));
  });
}

TEST_P(Collectives, AllgatherAlsoInPlace) {
  run_at_several_sizes([](const Communicator& world) {
    for (const std::size_t count : element_counts) {
      const Elements expected = joined(world.size(), [&](int rank) { return pattern(count, rank); });
      Elements all(expected.size());
      world.allgather(pattern(count, world.rank()), all);
      EXPECT_EQ(all, expected);

      all = joined(world.size(), [&](int /*rank*/) { return pattern(count, world.rank()); });
      world.allgather(std::span(all).subspan(world.rank() * count, count), all);
      EXPECT_EQ(all, expected);
    }
  });
}

TEST_P(Collectives, AllgathervFindsTheLengths) {
  run_at_several_sizes([](const Communicator& world) {
    const auto part = [](int rank) { return pattern(uneven_count(rank, 1), rank); };
    EXPECT_EQ(world.allgatherv(part(world.rank())), joined(world.size(), part));
  });
}

TEST_P(Collectives, AlltoallTransposes) {
  run_at_several_sizes([](const Communicator& world) {
    for (const std::size_t count : element_counts) {
      Elements incoming(count * world.size());
      world.alltoall(joined(world.size(), [&](int to) { return pattern(count, world.rank(), to); }), incoming);
      EXPECT_EQ(incoming, joined(world.size(), [&](int from) { return pattern(count, from, world.rank()); }));
    }
  });
}

TEST_P(Collectives, AlltoallvTransposesMoreRanksThanItsWindow) {
  for (const int ranks : {1, 5, 37}) {
    run(ranks, [](const Communicator& world) {
      const auto to = [&](int rank) { return pattern(uneven_count(world.rank(), rank), world.rank(), rank); };
      const auto from = [&](int rank) { return pattern(uneven_count(rank, world.rank()), rank, world.rank()); };
      const Elements expected = joined(world.size(), from);
      Elements incoming(expected.size());
      world.alltoallv(joined(world.size(), to), blocks_of(world.size(), [&](int rank) { return to(rank).size(); }),
                      incoming, blocks_of(world.size(), [&](int rank) { return from(rank).size(); }));
      EXPECT_EQ(incoming, expected);
    });
  }
}

TEST_P(Collectives, SparseExchangeDeliversEachParcelInItsOwnRound) {
  run_at_several_sizes([](const Communicator& world) {
    for (int round = 0; round < 12; ++round) {
      const auto parcels = [&](int from, int to) { return (from * 7 + to * 3 + round) % 6 / 2 * (round % 4 != 0); };
      const auto contents = [&](int from, int to, int n) { return pattern(uneven_count(from + n, to), from, round); };
      std::vector<Parcel<std::int64_t>> outgoing;
      std::vector<std::pair<int, Elements>> expected;
      for (int other = 0; other < world.size(); ++other) {
        for (int n = 0; n < parcels(world.rank(), other); ++n)
          outgoing.push_back({other, contents(world.rank(), other, n)});
        for (int n = 0; n < parcels(other, world.rank()); ++n)
          expected.emplace_back(other, contents(other, world.rank(), n));
      }
      std::vector<std::pair<int, Elements>> incoming;
      for (const auto& parcel : world.sparse_exchange(outgoing)) incoming.emplace_back(parcel.rank, parcel.data);
      EXPECT_EQ(incoming, expected);
    }
  });
}

TEST_P(Collectives, SplitGroupsByColourAndOrdersByKey) {
  run_at_several_sizes([](const Communicator& world) {
    const Communicator third = world.split(world.rank() % 3, -world.rank());
    std::vector<int> expected;
    for (int rank = world.size() - 1; rank >= 0; --rank) {
      if (rank % 3 == world.rank() % 3) expected.push_back(rank);
    }
    EXPECT_EQ(third.allgather(world.rank()), expected);
    EXPECT_EQ(expected.at(third.rank()), world.rank());

    // Equal keys keep the order, and statuses give ranks of the new communicator.
    const Communicator same = third.split(0);
    Request send = same.start_send({}, (same.rank() + 1) % same.size());
    EXPECT_EQ(same.receive({}).source, (third.rank() + third.size() - 1) % third.size());
    send.wait();
  });
}

TEST_P(Collectives, NoCommunicatorSeesTheMessagesOfAnother) {
  run(3, [](const Communicator& world) {
    const std::array spaces{world, world.dup(), world.dup(), world.split(0)};
    const std::array values{0, 1, 2, 3};
    std::array<Request, 4> sends;
    for (const int i : values) sends[i] = spaces[i].start_send(values[i], (world.rank() + 1) % 3);
    for (const int i : {3, 2, 1, 0}) {
      EXPECT_EQ(spaces[i].allgatherv(std::array{i}), std::vector(3, i));
      EXPECT_EQ(spaces[i].receive_vector<int>(), std::vector{i});
    }
  });
}

INSTANTIATE_TEST_SUITE_P(On, Collectives, all_beds, bed_name);

}  // namespace
}  // namespace rondo::test
