// The inboxes, collective buffers and waking of sleepers under ThreadSanitizer, with a thread for each rank.
//
// It checks that the orders which the code names publish every byte, whatever this machine would forgive. It cannot see
// a store pass a later load: only the comments in comm/shm, and the limit on a sleep here, speak for that.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <numeric>
#include <thread>

#include <rondo/communicator.hpp>

#include "comm/engine/context.hpp"
#include "comm/wait/adaptive_waiter.hpp"

namespace {

/// The sanitizer goes by addresses, so the linker leads every rank's mappings into this one.
std::byte* whole_node = nullptr;

}  // namespace

void* map_for_real(void*, std::size_t, int, int, int, off_t) asm("__real_mmap");
void* map_for_rank(void*, std::size_t, int, int, int, off_t) asm("__wrap_mmap");
int unmap_for_rank(void*, std::size_t) asm("__wrap_munmap");
const char* sanitizer_options() asm("__tsan_default_options");

void* map_for_rank(void* /*hint*/, std::size_t /*bytes*/, int protection, int flags, int file, off_t offset) {
  if (whole_node == nullptr)
    whole_node = static_cast<std::byte*>(map_for_real({}, 1 << 28, protection, flags, file, 0));
  return whole_node + offset;
}

int unmap_for_rank(void* /*address*/, std::size_t /*bytes*/) { return 0; }

/// By default any use of a socket would count as synchronising with any other, and wake-ups would hide races.
[[gnu::no_sanitize_thread]] const char* sanitizer_options() { return "io_sync=0 halt_on_error=1"; }

namespace rondo::comm {
namespace {

/// Sleeps at once, and for so long that a lost wake-up cannot go unnoticed.
class DeepSleeper final : public Waiter {
 public:
  WaitStage idle(std::uint64_t /*idle_polls*/) override { return WaitStage::ready_to_sleep; }
  bool is_overdue() const override { return false; }
  void yield_if_crowded() override { std::this_thread::yield(); }
  void sleep() override {
    const auto limit = std::chrono::steady_clock::now() + longest / 2;
    wake_socket_.wait();
    if (std::chrono::steady_clock::now() > limit) throw Error("a wake-up was lost");
  }
  void watch(int descriptor) override { wake_socket_.watch(descriptor); }
  void wake(WakeAddress other) override { wake_socket_.wake(other); }
  WakeAddress address() const override { return wake_socket_.address(); }

 private:
  static constexpr std::chrono::seconds longest{60};

  WakeSocket wake_socket_{longest};
};

class NoNetwork final : public Network {
 public:
  void connect(ProcessId /*peer*/) override {}
  Transport* transport_to(ProcessId /*peer*/) override { return nullptr; }
  bool poll(FrameSink& /*sink*/) override { return false; }
  void abort_transfers() noexcept override {}
  void announce_sleep() override {}
  void close() override {}
  bool drained() const override { return true; }
};

class Threads : public testing::TestWithParam<WaitMode> {
 protected:
  static constexpr Group job{.size = 4};

  static void run(const std::function<void(const Communicator&)>& body) {
    whole_node = nullptr;
    NodeMemory agents;
    for (const ProcessId process : job.members()) agents.add_process(process);
    agents.load().live_ranks = agents.load().usable_cpus = job.size;
    std::vector<std::jthread> ranks(job.size);
    for (int rank = 0; rank < job.size; ++rank) {
      ranks[rank] = std::jthread([&, rank] { body(join(Descriptor(dup(agents.descriptor())), rank)); });
    }
  }

 private:
  static Communicator join(Descriptor memory, int rank) {
    const auto node = std::make_shared<NodeMemory>(std::move(memory));
    std::unique_ptr<Waiter> waiter = std::make_unique<DeepSleeper>();
    if (GetParam() != WaitMode::sleep) {
      waiter = std::make_unique<AdaptiveWaiter>(GetParam(), node->load(), job.at(rank), std::nullopt);
    }
    // The kernel's copy is invisible to the sanitizer, so long messages go through the inbox too.
    const auto engine = std::make_shared<Engine>(job.at(rank), job.size, Settings{.single_copy = false},
                                                 std::move(waiter), node, std::make_unique<NoNetwork>());
    return Communicator(std::make_shared<Context>(engine, ContextId{}, job.members(), rank));
  }
};

std::vector<int> counting(std::size_t count, int from) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), from);
  return numbers;
}

TEST_P(Threads, WritersFillOneInboxManyTimesOver) {
  run([](const Communicator& world) {
    for (int round = 0; round < 100; ++round) {
      for (const std::size_t count : {0, 2, 100, 4'000, round % 10 == 0 ? 100'000 : 1}) {
        if (world.rank() != 0) world.send(counting(count, round + world.rank()), 0);
        for (int from = 1; world.rank() == 0 && from < world.size(); ++from) {
          EXPECT_EQ(world.receive_vector<int>(from), counting(count, round + from));
        }
      }
    }
  });
}

TEST_P(Threads, TokenWakesEachRankInTurn) {
  run([](const Communicator& world) {
    const int rank = world.rank();
    for (int turn = rank; turn < 2'000; turn += world.size()) {
      int token = 0;
      if (turn > 0) world.receive(token);
      EXPECT_EQ(token++, turn);
      if (token < 2'000) world.send(token, (rank + 1) % world.size());
    }
  });
}

TEST_P(Threads, CollectiveBuffersAreMadeReusedAndGivenBack) {
  run([](const Communicator& world) {
    for (int made = 0; made < 5; ++made) {
      const Communicator copy = world.dup();
      for (int round = 0; round < 40; ++round) {
        for (const std::size_t count : {1, 100, round == 0 ? 40'000 : 1'000}) {
          std::vector<int> data = counting(count, round + copy.rank());
          copy.broadcast(data, round % copy.size());
          EXPECT_EQ(data, counting(count, round + round % copy.size()));
          copy.allreduce(counting(count, round + copy.rank()), data, Max{});
          EXPECT_EQ(data, counting(count, round + copy.size() - 1));
        }
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Sanitized, Threads, testing::Values(WaitMode::adaptive, WaitMode::sleep),
                         [](const auto& mode) { return mode.param == WaitMode::sleep ? "asleep" : "adaptive"; });

}  // namespace
}  // namespace rondo::comm
