// What comm costs as ranks, messages and communicators multiply.

#include <numeric>

#include "comm/base/by_process.hpp"
#include "comm/base/process_list.hpp"
#include "tests/comm/conformance.hpp"
#include "tests/comm/footprint.hpp"
#include "tests/comm/system.hpp"

namespace rondo::test {
namespace {

void transpose_ranks(const Communicator& world) {
  std::vector<int> ranks(world.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<int> transposed(world.size());
  world.alltoall(ranks, transposed);
  EXPECT_EQ(transposed, std::vector(world.size(), world.rank()));
}

void use_every_kind_of_collective(const Communicator& world) {
  const int rank = world.rank();
  const int size = world.size();
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);

  world.barrier();
  int value = rank;
  world.broadcast(value, 617);
  EXPECT_EQ(value, 617);
  EXPECT_EQ(world.allreduce(rank), size * (size - 1) / 2);
  EXPECT_EQ(world.allgather(rank), ranks);
  world.scan(std::array{1}, value);
  EXPECT_EQ(value, rank + 1);
  world.scatter(ranks, value, 3);
  EXPECT_EQ(value, rank);

  const auto parcels = world.sparse_exchange<int>({{(rank + 333) % size, {rank}}});
  ASSERT_EQ(parcels.size(), 1);
  EXPECT_EQ(parcels[0].data, std::vector{(rank + size - 333) % size});

  const Communicator hundred = world.split(rank / 100);
  EXPECT_EQ(hundred.allreduce(rank, Min{}), rank / 100 * 100);
  transpose_ranks(hundred);
}

TEST(Scale, ThousandFibresOnSharedMemory) {
  run_as_fibres({1'000}, {}, [](const Communicator& world) {
    use_every_kind_of_collective(world);
    transpose_ranks(world);
  });
}

TEST(Scale, ThousandFibresOnMessagesAlone) { run_as_fibres({1'000}, network_only, use_every_kind_of_collective); }

TEST(Scale, NoWakeUpIsLostInAnyOfManySchedules) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    const auto body = [](const Communicator& world) {
      // Each round overfills rank 0's inbox, so that senders sleep for want of room as well as of messages.
      for (int round = 0; round < 3; ++round) {
        const auto sent = pattern(4'000, world.rank(), round);
        std::array<Request, 4> sends;
        for (Request& send : sends) send = world.start_send(sent, 0);
        for (int i = 0; world.rank() == 0 && i < 4 * world.size(); ++i) {
          EXPECT_EQ(world.receive_vector<std::int64_t>(i / 4), pattern(4'000, i / 4, round));
        }
        wait_all(sends);
        EXPECT_EQ(world.allreduce(round), round * world.size());
      }
    };
    ASSERT_NO_THROW(run_as_fibres({5}, {}, body, seed)) << "seed " << seed;
  }
}

/// The heap of one rank, the simulator's part included, once it has talked to four neighbours and the world has met.
std::size_t heap_of_a_rank_among(int ranks) {
  const int nodes = ranks / 16;
  const std::size_t before = heap_bytes();
  std::size_t each = 0;
  run_as_fibres({ranks, nodes}, {}, [&](const Communicator& world) {
    for (const int distance : {1, -1, nodes, -nodes}) {
      const int mine = world.rank();
      const int from = (mine - distance + ranks) % ranks;
      Request send = world.start_send(mine, (mine + distance + ranks) % ranks);
      EXPECT_EQ(world.receive_vector<int>(from), std::vector{from});
      send.wait();
    }
    EXPECT_EQ(world.allreduce(1), ranks);
    if (world.rank() == 0) each = (heap_bytes() - before) / ranks;
    world.barrier();
  });
  return each;
}

TEST(Scale, RankOfFourThousandEightHundredTakesTheMemoryOfOneOfSixtyFour) {
  const std::size_t among_few = heap_of_a_rank_among(64);
  const std::size_t among_many = heap_of_a_rank_among(4'800);
  std::cout << among_few << " and " << among_many << " bytes\n";
  EXPECT_GT(among_few, 0);
  // A table of one byte for each rank would add more than twice this.
  EXPECT_LT(among_many, among_few + 2'000);
}

TEST(Scale, TableOfPeersKeepsIdsThatCollide) {
  comm::ByProcess<unsigned> table;
  const auto nth = [](unsigned n) { return comm::ProcessId{n % 2 == 0 ? n << 12 : n}; };
  for (unsigned n = 0; n < 1'000; ++n) table[nth(n)] = n;
  for (unsigned n = 0; n < 2'000; ++n) EXPECT_EQ(table.contains(nth(n)), n < 1'000);
  unsigned visited = 0;
  table.for_each([&](comm::ProcessId process, unsigned n) { visited += process == nth(n) && table[process] == n; });
  EXPECT_EQ(visited, 1'000);
}

TEST(Scale, ListOfProcessesKeepsAnyOrderAndIsShortForEqualSteps) {
  const auto ids = [](const std::vector<unsigned>& numbers) {
    std::vector<comm::ProcessId> processes(numbers.size());
    std::ranges::transform(numbers, processes.begin(), [](unsigned number) { return comm::ProcessId{number}; });
    return processes;
  };
  const std::vector<comm::ProcessId> mixed = ids({9, 6, 3, 0, 7, 7, 8});
  EXPECT_EQ(comm::ProcessList(mixed).expand(), mixed);

  const std::vector<comm::ProcessId> rising = ids({1, 4, 7, 10, 11, 12, 13, 20});
  const comm::ProcessList list(rising);
  EXPECT_EQ(list.runs.size(), 3);
  for (unsigned n = 0; n < 25; ++n)
    EXPECT_EQ(list.contains(comm::ProcessId{n}), std::ranges::binary_search(rising, comm::ProcessId{n})) << n;
}

TEST(Scale, SharedMemoryGrowsWithTheRanksAndNotTheirSquare) {
  run_as_fibres({128}, {}, [](const Communicator& world) {
    std::vector<std::int64_t> incoming(2'048 * world.size());
    world.alltoall(pattern(incoming.size(), world.rank()), incoming);
    world.barrier();
    // A buffer for each pair would take 2 MiB a rank.
    EXPECT_LT(shared_bytes() / world.size(), 512 << 10);
  });
}

TEST(Scale, CommunicatorsGiveTheirSharedMemoryBack) {
  run_as_fibres({3}, {}, [](const Communicator& world) {
    std::vector<double> data(20'000);
    for (int i = 0; i < 200; ++i) world.dup().allreduce(data, data);
    world.barrier();
    EXPECT_LT(shared_bytes(), 2 << 20);
  });
}

TEST(Scale, SmallMessagesAndCollectivesAllocateNothing) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    const auto round = [&] {
      // The barrier makes the message arrive before its receive, which is the dearer case.
      double value = 1;
      Request send = world.start_send(value, 1 - world.rank());
      world.barrier();
      world.probe();
      send.wait();
      world.receive(value);
      value = world.allreduce(value);
    };
    for (int i = 0; i < 10; ++i) round();
    const std::size_t before = allocation_count();
    ASSERT_GT(before, 0);
    for (int i = 0; i < 1'000; ++i) round();
    EXPECT_EQ(allocation_count(), before);
  });
}

}  // namespace
}  // namespace rondo::test
