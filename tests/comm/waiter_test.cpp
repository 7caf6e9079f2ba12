// What a waiting rank decides to do, seen through its calls to sched_yield.

#include <gtest/gtest.h>

#include <thread>

#include "comm/wait/adaptive_waiter.hpp"

namespace {

int yields = 0;
/// Stands for a process that keeps the core once it is given it.
std::chrono::milliseconds yield_lasts{0};
/// If set, that process is a rank of the job, which then waits in its turn.
rondo::comm::NodeLoad* load_of_busy_rank = nullptr;

}  // namespace

extern "C" int sched_yield() noexcept {
  ++yields;
  std::this_thread::sleep_for(yield_lasts);
  if (load_of_busy_rank == nullptr) return 0;
  // Its turn ends late enough that no delay of this process opens a gap.
  const auto turn = std::chrono::steady_clock::now() + std::chrono::hours(1);
  for (auto& cpu : load_of_busy_rank->cpus) cpu.last_turn = turn.time_since_epoch().count();
  return 0;
}

namespace rondo::comm {
namespace {

class Waiting : public testing::Test {
 protected:
  struct Stages {
    bool spun;
    bool yielded;
    bool slept;

    bool operator==(const Stages&) const = default;
    friend std::ostream& operator<<(std::ostream& out, const Stages& stages) {
      return out << "spun " << stages.spun << ", yielded " << stages.yielded << ", slept " << stages.slept;
    }
  };

  Waiting() {
    load.live_ranks = 2;
    load.usable_cpus = 2;
    yield_lasts = {};
  }
  // LeakSanitizer yields at exit, when `load` has gone.
  void TearDown() override { load_of_busy_rank = nullptr; }

  /// Waits for 20 ms or until told to sleep.
  static Stages wait_once(Waiter& waiter) {
    yields = 0;
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
    Stages stages{};
    for (int polls = 0; !stages.slept && (polls < 1'000 || std::chrono::steady_clock::now() < end); ++polls) {
      stages.slept = waiter.idle(polls) == WaitStage::ready_to_sleep;
      stages.spun = stages.spun || (!stages.slept && yields == 0);
    }
    stages.yielded = yields > 0;
    return stages;
  }

  /// A wait during which this process loses its core for long goes straight to sleep, so several are made.
  Stages wait_with(WaitMode mode, std::optional<double> quota = {}) {
    Stages any{};
    for (int i = 0; i < 5; ++i) {
      AdaptiveWaiter waiter(mode, load, ProcessId{}, quota);
      const Stages stages = wait_once(waiter);
      any = {any.spun || stages.spun, any.yielded || stages.yielded, any.slept || stages.slept};
    }
    return any;
  }

  NodeLoad load{};
};

TEST_F(Waiting, SpinsThenYieldsThenSleeps) { EXPECT_EQ(wait_with(WaitMode::adaptive), (Stages{true, true, true})); }

TEST_F(Waiting, FollowsTheNumberOfRanksAliveNow) {
  AdaptiveWaiter waiter(WaitMode::adaptive, load, ProcessId{}, {});
  EXPECT_TRUE(wait_once(waiter).spun);
  load.live_ranks = 3;
  EXPECT_FALSE(wait_once(waiter).spun);
  load.live_ranks = 2;
  EXPECT_TRUE(wait_once(waiter).spun);
}

TEST_F(Waiting, DoesNotSpinOnACoreWhereAnotherRankHasJustWaited) {
  AdaptiveWaiter waiter(WaitMode::adaptive, load, ProcessId{}, {});
  for (NodeLoad::Cpu& cpu : load.cpus) cpu.last_waiter = ProcessId{1};
  EXPECT_FALSE(wait_once(waiter).spun);
}

TEST_F(Waiting, DoesNotYieldAwayAQuota) {
  EXPECT_EQ(wait_with(WaitMode::adaptive, 1.0), (Stages{true, false, true}));
  EXPECT_EQ(wait_with(WaitMode::adaptive, 2.0), (Stages{true, true, true}));
}

TEST_F(Waiting, StopsYieldingToAProcessThatKeepsTheCore) {
  load.live_ranks = 3;
  yield_lasts = std::chrono::milliseconds(100);
  AdaptiveWaiter waiter(WaitMode::adaptive, load, ProcessId{}, {});
  EXPECT_EQ(wait_once(waiter), (Stages{false, true, true}));
  EXPECT_EQ(wait_once(waiter), (Stages{false, false, true}));
  EXPECT_GE(waiter.seconds_waited(), 0.1);
}

TEST_F(Waiting, GoesOnYieldingAfterOneRareLoss) {
  load.live_ranks = 3;
  yield_lasts = std::chrono::milliseconds(3);
  AdaptiveWaiter waiter(WaitMode::adaptive, load, ProcessId{}, {});
  std::this_thread::sleep_for(std::chrono::seconds(3));
  EXPECT_TRUE(wait_once(waiter).yielded);
  EXPECT_TRUE(wait_once(waiter).yielded);
}

TEST_F(Waiting, GoesOnYieldingToRanksOfItsOwnJob) {
  load.live_ranks = 3;
  yield_lasts = std::chrono::milliseconds(100);
  load_of_busy_rank = &load;
  AdaptiveWaiter waiter(WaitMode::adaptive, load, ProcessId{}, {});
  EXPECT_TRUE(wait_once(waiter).yielded);
  EXPECT_TRUE(wait_once(waiter).yielded);
}

TEST_F(Waiting, DoesOnlyWhatTheUserChose) {
  load.live_ranks = 3;
  EXPECT_EQ(wait_with(WaitMode::spin), (Stages{true, false, false}));
  EXPECT_EQ(wait_with(WaitMode::yield), (Stages{false, true, false}));
  EXPECT_EQ(wait_with(WaitMode::sleep), (Stages{false, false, true}));
}

TEST(WakeSocket, OneProcessCanWakeMoreSleepersThanItsSocketHoldsRings) {
  constexpr std::chrono::hours for_ever(1);
  WakeSocket ringer(for_ever);
  std::vector<WakeSocket> sleepers;
  std::generate_n(std::back_inserter(sleepers), 400, [&] { return WakeSocket(for_ever); });
  for (const WakeSocket& sleeper : sleepers) {
    for (int i = 0; i < 3; ++i) ringer.wake(sleeper.address());
  }
  // A lost wake-up would block here until the test's time limit.
  for (WakeSocket& sleeper : sleepers) ASSERT_NO_THROW(sleeper.wait());
}

}  // namespace
}  // namespace rondo::comm
