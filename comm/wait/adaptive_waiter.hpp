#pragma once

#include <chrono>
#include <optional>

#include "comm/base/settings.hpp"
#include "comm/memory/node_memory.hpp"
#include "comm/wait/waiter.hpp"
#include "comm/wait/wake_socket.hpp"

namespace rondo::comm {

/// Spins, then yields, then sleeps, and leaves out whichever stage would do harm on the node as it is now.
///
/// Spinning harms a rank that needs this core. Yielding harms this rank when the core goes to a process that keeps it
/// for a whole time slice, and harms all ranks when it spends a CPU quota.
class AdaptiveWaiter final : public Waiter {
 public:
  using Clock = std::chrono::steady_clock;

  /// `load` must outlive the waiter. `quota` is the CPU time, in cores, that the node's ranks may use between them.
  AdaptiveWaiter(WaitMode mode, NodeLoad& load, ProcessId self, std::optional<double> quota);

  WaitStage idle(std::uint64_t idle_polls) override;
  bool is_overdue() const override { return started_ && now_ - *started_ >= overdue_after; }
  void yield_if_crowded() override;
  void sleep() override;
  void watch(int descriptor) override { wake_socket_.watch(descriptor); }
  void wake(WakeAddress other) override { wake_socket_.wake(other); }
  WakeAddress address() const override { return wake_socket_.address(); }
  std::optional<ProcessId> waker() const override { return waker_; }

 private:
  NodeLoad::Cpu& this_cpu() const;
  /// Marks this core as used by this rank, and tells whether ranks are taking turns on it.
  bool check_core_crowded();
  bool should_spin() const;
  bool should_yield() const;
  void yield(NodeLoad::Cpu& cpu);
  /// Reads the clock, and counts the time since the last reading in this wait as waited.
  void tick();

  WaitMode mode_;
  NodeLoad& load_;
  ProcessId self_;
  std::optional<double> quota_;
  WakeSocket wake_socket_{overdue_after, self_};

  bool spinning_ = false;
  /// It is empty until a wait has lasted long enough to be worth timing.
  std::optional<Clock::time_point> started_;
  Clock::time_point now_;
  Clock::time_point no_yield_before_ = Clock::now();
  std::optional<ProcessId> waker_;
};

}  // namespace rondo::comm
