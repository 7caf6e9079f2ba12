// Failures that users of other runtimes reported, as far as they concern messages.

#include <sys/mman.h>

#include <chrono>
#include <cmath>
#include <random>
#include <thread>

#include "comm/memory/node_memory.hpp"
#include "tests/comm/conformance.hpp"
#include "tests/comm/footprint.hpp"
#include "tests/comm/system.hpp"

namespace rondo::test {
namespace {

template <class T>
comm::Mapping<T> map_anonymous(std::size_t bytes, int flags) {
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) throw_errno("map memory");
  return {static_cast<T*>(address), comm::Unmap{bytes}};
}

TEST(Scenario, CopiesInsteadWhenProcessVmReadvIsRefused) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    // Rank 0 is refused from the start, and rank 1 only after it has succeeded once.
    for (int round = 0; round < 3; ++round) {
      if (round == world.rank()) forbid_process_vm_readv();
      const int other = 1 - world.rank();
      const auto sent = pattern(1 << 18, world.rank(), round);
      Request send = world.start_send(sent, other);
      EXPECT_EQ(world.receive_vector<std::int64_t>(other), pattern(1 << 18, other, round));
      send.wait();
    }
  });
}

TEST(Scenario, MessageOfMoreThanFourGibibytesArrivesWhole) {
  constexpr std::size_t bytes = (std::size_t{1} << 32) + 17;
  // Only the receiver's pages take memory: the sender marks a byte here and there among untouched zeros.
  constexpr std::size_t mark_every = 16'777'259;
  const auto mark = [](std::size_t offset) { return static_cast<char>(offset / mark_every % 100 + 1); };
  run_as_processes({2}, {}, [&](const Communicator& world) {
    const auto memory = map_anonymous<char>(bytes, MAP_PRIVATE);
    madvise(memory.get(), bytes, world.rank() == 0 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    const std::span<char> data(memory.get(), bytes);
    if (world.rank() == 0) {
      for (std::size_t i = (bytes - 1) % mark_every; i < bytes; i += mark_every) data[i] = mark(i);
      // Once by single copy, and once in pieces.
      world.send(data, 1);
      return world.send(data, 1);
    }
    for (int round = 0; round < 2; ++round) {
      if (round == 1) forbid_process_vm_readv();
      for (std::size_t i = 0; i < bytes; i += 4096) data[i] = -1;
      EXPECT_EQ(world.receive(data).bytes, bytes);
      for (std::size_t i = (bytes - 1) % mark_every; i < bytes; i += mark_every)
        ASSERT_EQ(std::exchange(data[i], 0), mark(i));
      for (std::size_t i = 0; i < bytes; i += 4096) ASSERT_EQ(data[i], 0);
    }
  });
}

TEST(Scenario, CompletedSendArrivesWithNoFurtherCallByItsSender) {
  const auto received = map_anonymous<std::atomic<int>>(sizeof(int), MAP_SHARED);
  run_as_processes({2}, {}, [&](const Communicator& world) {
    // Together the messages of a round overfill the receiver's inbox.
    for (int round = 1; round <= 4; ++round) {
      const auto data = pattern(std::size_t{1} << 4 * round, round);
      for (int i = 0; i < 2'000 >> round; ++i) {
        if (world.rank() == 0) {
          world.start_send(data, 1).wait();
        } else {
          ASSERT_EQ(world.receive_vector<std::int64_t>(), data);
        }
      }
      if (world.rank() == 1) *received = round;
      while (*received < round) std::this_thread::yield();
    }
  });
}

const comm::Settings small_budget{.unmatched_limit_bytes = 1 << 20};
constexpr int flood_length = 2'000;
using FloodMessage = std::array<int, 1'000>;

void receive_flood_in_order(const Communicator& world) {
  for (int from = 1; from < world.size(); ++from) {
    for (int n = 0; n < flood_length; ++n) {
      FloodMessage message{};
      world.receive(message, from, 0);
      ASSERT_EQ(message.back(), n);
    }
  }
}

TEST(Scenario, FloodOfBlockingSendsStaysWithinTheLimit) {
  run_as_processes({8}, small_budget, [](const Communicator& world) {
    if (world.rank() != 0) {
      for (FloodMessage message{}; message.back() < flood_length; ++message.back()) world.send(message, 0);
      return;
    }
    // This rank is late: it drains its inbox, and asks for something else.
    const std::size_t before = heap_bytes();
    for (int from = 1; from < world.size(); ++from) world.probe(from);
    for (int i = 0; i < 300; ++i) {
      world.try_probe(1, 99);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    EXPECT_LT(heap_bytes() - before, small_budget.unmatched_limit_bytes);
    receive_flood_in_order(world);
  });
}

TEST(Scenario, AwaitedMessageGetsThroughAFloodOfNonBlockingSends) {
  run_as_processes({8}, small_budget, [](const Communicator& world) {
    if (world.rank() != 0) {
      std::vector<FloodMessage> messages(flood_length);
      std::vector<Request> sends(flood_length);
      for (int n = 0; n < flood_length; ++n) {
        messages[n].back() = n;
        sends[n] = world.start_send(messages[n], 0);
      }
      world.send(std::array{world.rank()}, 0, 1);
      return wait_all(sends);
    }
    const std::size_t before = heap_bytes();
    for (int from = 1; from < world.size(); ++from) EXPECT_EQ(world.receive_vector<int>(from, 1), std::vector{from});
    // All 56 MB have been announced by now. Beyond the limit, only envelopes are here.
    EXPECT_LT(heap_bytes() - before, small_budget.unmatched_limit_bytes + 7 * flood_length * 256);
    receive_flood_in_order(world);
  });
}

TEST(Scenario, IllConditionedSumsHaveTheSameBitsEverywhere) {
  constexpr std::size_t count = 3'000;
  const auto terms_of = [](int rank) {
    std::mt19937 random(rank);
    std::vector<double> terms(count);
    for (double& term : terms) term = std::ldexp(std::normal_distribution()(random), random() % 60);
    return terms;
  };
  for (int ranks = 1; ranks <= 17; ++ranks) {
    // The sums that messages alone give, as between nodes, are the yardstick for shared memory.
    std::vector<double> expected(count);
    run_as_fibres({ranks}, network_only,
                  [&](const Communicator& world) { world.reduce(terms_of(world.rank()), expected); });
    std::vector<double> backwards(count);
    for (int rank = ranks - 1; rank >= 0; --rank)
      std::ranges::transform(backwards, terms_of(rank), backwards.begin(), Sum{});
    ASSERT_EQ(backwards == expected, ranks <= 2) << "these sums must depend on their order";

    run_as_processes({ranks}, {}, [&](const Communicator& world) {
      const std::vector<double> terms = terms_of(world.rank());
      std::random_device delays;
      for (const std::size_t length : {std::size_t{1}, std::size_t{40}, count, count}) {
        std::this_thread::sleep_for(std::chrono::microseconds(delays() % 2'000));
        std::vector<double> sums(length);
        world.allreduce(std::span(terms).first(length), sums);
        EXPECT_TRUE(std::equal(sums.begin(), sums.end(), expected.begin()));
      }
    });
  }
}

}  // namespace
}  // namespace rondo::test
