#include "comm/wait/adaptive_waiter.hpp"

#include <sched.h>

#include <algorithm>

namespace rondo::comm {
namespace {

using namespace std::chrono_literals;

/// It must exceed the time to wake a core, or two ranks that once slept would keep putting each other to sleep.
constexpr auto spin_for = 50us;
constexpr auto sleep_after = 2ms;
constexpr std::uint64_t polls_per_clock_reading = 32;

/// A yield that ends this long after any rank last waited on the core gave it to a process that does not give it back.
constexpr auto slow_yield = 500us;
/// A loss is let pass if yields have worked for this many times as long, as when a daemon runs now and then.
constexpr int rare_loss = 8;
/// Otherwise yields are avoided for this many times the loss, which bounds the share of time lost to trying again.
constexpr int yield_penalty = 20;
/// A longer loss is not the time slice of an unrelated process, but work of the job's own ranks, which ends.
constexpr AdaptiveWaiter::Clock::duration longest_penalty = 200ms;

void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace

AdaptiveWaiter::AdaptiveWaiter(WaitMode mode, NodeLoad& load, ProcessId self, std::optional<double> quota)
    : mode_(mode), load_(load), self_(self), quota_(quota) {}

WaitStage AdaptiveWaiter::idle(std::uint64_t idle_polls) {
  if (idle_polls == 0) {
    started_.reset();
    spinning_ = mode_ == WaitMode::spin || (mode_ == WaitMode::adaptive && !check_core_crowded());
  }
  if (spinning_) {
    relax_cpu();
    if ((idle_polls + 1) % polls_per_clock_reading == 0) {
      tick();
      spinning_ = should_spin();
    }
    return WaitStage::spinning;
  }
  if (!started_) tick();
  NodeLoad::Cpu& cpu = this_cpu();
  cpu.last_turn.store(now_.time_since_epoch().count(), std::memory_order_relaxed);
  waker_.reset();
  if (!should_yield()) return WaitStage::ready_to_sleep;
  yield(cpu);
  return WaitStage::yielding;
}

void AdaptiveWaiter::yield_if_crowded() {
  if (mode_ != WaitMode::spin && check_core_crowded()) sched_yield();
}

void AdaptiveWaiter::sleep() {
  waker_ = wake_socket_.wait();
  tick();
}

NodeLoad::Cpu& AdaptiveWaiter::this_cpu() const {
  return load_.cpus[static_cast<unsigned>(sched_getcpu()) % load_.cpus.size()];
}

bool AdaptiveWaiter::check_core_crowded() {
  // The counts miss ranks that were moved onto one core behind the agent's back. Those find each other's marks.
  std::atomic<ProcessId>& mark = this_cpu().last_waiter;
  const bool shared = mark.load(std::memory_order_relaxed) != self_;
  if (shared) mark.store(self_, std::memory_order_relaxed);
  return shared || load_.live_ranks.load(std::memory_order_relaxed) > load_.usable_cpus.load(std::memory_order_relaxed);
}

bool AdaptiveWaiter::should_spin() const { return mode_ == WaitMode::spin || now_ - *started_ < spin_for; }

bool AdaptiveWaiter::should_yield() const {
  if (mode_ != WaitMode::adaptive) return mode_ == WaitMode::yield;
  const bool rationed = quota_ && *quota_ < std::min(load_.live_ranks.load(), load_.usable_cpus.load());
  return !rationed && now_ >= no_yield_before_ && now_ - *started_ < sleep_after;
}

/// Only the first rank to get the core back sees the gap that another process left, so it records that for the others.
void AdaptiveWaiter::yield(NodeLoad::Cpu& cpu) {
  constexpr auto relaxed = std::memory_order_relaxed;
  const std::int64_t lost_before = cpu.lost.load(relaxed);
  sched_yield();
  tick();
  const std::int64_t now = now_.time_since_epoch().count();
  const Clock::duration gap(now - cpu.last_turn.exchange(now, relaxed));
  if (gap > slow_yield) cpu.lost.fetch_add(gap.count(), relaxed);
  const Clock::duration lost(cpu.lost.load(relaxed) - lost_before);
  const bool is_rare = now_ - no_yield_before_ > rare_loss * lost;
  if (lost > slow_yield) no_yield_before_ = is_rare ? now_ : now_ + std::min(yield_penalty * lost, longest_penalty);
}

void AdaptiveWaiter::tick() {
  const Clock::time_point before = std::exchange(now_, Clock::now());
  if (started_) count_as_waited(now_ - before);
  if (!started_) started_ = now_;
}

}  // namespace rondo::comm
