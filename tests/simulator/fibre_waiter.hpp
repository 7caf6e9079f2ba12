#pragma once

#include <memory>

#include "comm/base/process_id.hpp"
#include "comm/wait/waiter.hpp"
#include "tests/simulator/timeline.hpp"

namespace rondo::sim {

class Fibre;

/// Runs a process as a fibre, in simulated time. Code takes no time: others run only where it waits.
class FibreWaiter final : public comm::Waiter {
 public:
  /// `all` holds the waiter of every process, by its id.
  FibreWaiter(Timeline& timeline, const Delay& turn, comm::ProcessId self, const std::vector<FibreWaiter*>& all);
  ~FibreWaiter() override;

  void start(double seconds_from_now, std::function<void()> body);
  /// Unwinds the body, wherever it is.
  void end();
  void stop_until(double time) { stopped_until_ = time; }
  double stopped_until() const { return stopped_until_; }
  void wake();

  /// The body calls it, to let time pass.
  void pause(double seconds);

  comm::WaitStage idle(std::uint64_t idle_polls) override;
  bool is_overdue() const override { return timeline_.now() >= overdue_at_; }
  void yield_if_crowded() override { pause(timeline_.draw(turn_)); }
  void sleep() override;
  void watch(int descriptor) override;
  void wake(comm::WakeAddress other) override { all_[static_cast<std::size_t>(other)]->wake(); }
  comm::WakeAddress address() const override { return static_cast<comm::WakeAddress>(self_); }

 private:
  void run_at(double time);
  void run();

  Timeline& timeline_;
  Delay turn_;
  comm::ProcessId self_;
  const std::vector<FibreWaiter*>& all_;
  std::unique_ptr<Fibre> fibre_;

  double stopped_until_ = 0;
  double overdue_at_ = never;
  bool asleep_ = false;
  bool woken_ = false;
  bool alarm_is_set_ = false;
  bool slept_until_alarm_ = false;
};

}  // namespace rondo::sim
