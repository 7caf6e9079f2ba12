#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "comm/base/process_id.hpp"

namespace rondo::comm {

/// Tells the processes of a node how to wake one of them.
enum class WakeAddress : std::uint32_t {};

enum class WaitStage { spinning, yielding, ready_to_sleep };

/// How a process passes the time while it has nothing to do. All of comm's dealings with the scheduler and the clock
/// go through it, so that a test can run ranks as fibres.
class Waiter {
 public:
  static constexpr std::chrono::milliseconds overdue_after{500};

  virtual ~Waiter() = default;

  /// The engine calls it after each poll that found nothing, with the number of those that came just before it. It
  /// spins or yields for a moment, unless it is time to sleep.
  virtual WaitStage idle(std::uint64_t idle_polls) = 0;

  /// Tells whether the wait has lasted so long that it should be reported. A sleep ends in time to find out.
  virtual bool is_overdue() const = 0;

  /// Lets another rank run, if any is short of a core.
  virtual void yield_if_crowded() = 0;

  /// Returns after a `wake`, even one that came before the call, and possibly for no reason.
  virtual void sleep() = 0;
  /// From now on, sleep also ends while this descriptor is readable.
  virtual void watch(int descriptor) = 0;
  /// Any thread may call it.
  virtual void wake(WakeAddress other) = 0;
  virtual WakeAddress address() const = 0;
  /// The process whose `wake` has ended a sleep since `idle` last said to sleep, if that is known.
  virtual std::optional<ProcessId> waker() const { return std::nullopt; }
  void wake_self() { wake(address()); }

  std::chrono::nanoseconds waited() const { return waited_; }
  double seconds_waited() const { return std::chrono::duration<double>(waited_).count(); }

 protected:
  void count_as_waited(std::chrono::nanoseconds time) { waited_ += time; }

 private:
  std::chrono::nanoseconds waited_{};
};

}  // namespace rondo::comm
