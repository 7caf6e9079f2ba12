#include "tests/simulator/fibre_waiter.hpp"

#include <rondo/error.hpp>

#include "tests/simulator/fibre.hpp"

namespace rondo::sim {

FibreWaiter::FibreWaiter(Timeline& timeline, const Delay& turn, comm::ProcessId self,
                         const std::vector<FibreWaiter*>& all)
    : timeline_(timeline), turn_(turn), self_(self), all_(all) {}

FibreWaiter::~FibreWaiter() = default;

void FibreWaiter::start(double seconds_from_now, std::function<void()> body) {
  fibre_ = std::make_unique<Fibre>(std::move(body));
  run_at(timeline_.now() + seconds_from_now);
}

void FibreWaiter::end() { fibre_->end(); }

void FibreWaiter::wake() {
  woken_ = true;
  if (std::exchange(asleep_, false)) run_at(timeline_.now() + timeline_.draw(turn_));
}

void FibreWaiter::pause(double seconds) {
  run_at(timeline_.now() + seconds);
  fibre_->suspend();
}

comm::WaitStage FibreWaiter::idle(std::uint64_t idle_polls) {
  // A real process would only have lost half a second, and nobody would have known why.
  if (std::exchange(slept_until_alarm_, false) && idle_polls == 0) throw Error("a wake-up was lost");
  if (idle_polls == 0) overdue_at_ = timeline_.now() + std::chrono::duration<double>(overdue_after).count();
  // Others run between a rank's last poll and its announcement of sleep, where wake-ups are most easily lost.
  yield_if_crowded();
  using enum comm::WaitStage;
  return timeline_.random().pick({spinning, yielding, ready_to_sleep, ready_to_sleep});
}

void FibreWaiter::sleep() {
  if (!woken_) {
    // An alarm that an earlier wait has left only ends this sleep early.
    if (!is_overdue() && !std::exchange(alarm_is_set_, true)) {
      timeline_.at(overdue_at_, [this] {
        alarm_is_set_ = false;
        if (std::exchange(asleep_, false)) run();
      });
    }
    asleep_ = true;
    fibre_->suspend();
  }
  slept_until_alarm_ = !std::exchange(woken_, false);
}

void FibreWaiter::watch(int /*descriptor*/) { throw Error("a fibre cannot sleep on a descriptor"); }

void FibreWaiter::run_at(double time) {
  timeline_.at(time, [this] { run(); });
}

void FibreWaiter::run() { timeline_.now() < stopped_until_ ? run_at(stopped_until_) : fibre_->resume(); }

}  // namespace rondo::sim
