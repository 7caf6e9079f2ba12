#include "app_api/timing/phase_timer.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include "app_api/redistribute/broadcast_text.hpp"

namespace rondo::job {
namespace {

constexpr std::string_view unnamed_phase = "other";

}  // namespace

PhaseTimer::PhaseTimer(Runtime& runtime)
    : runtime_(runtime), open_{index_of("set-up")}, waiting_charged_(runtime.seconds_waited()) {
  announce_innermost();
}

void PhaseTimer::enter(std::string_view name) {
  charge_innermost();
  open_.push_back(index_of(name));
  announce_innermost();
}

void PhaseTimer::leave() {
  charge_innermost();
  open_.pop_back();
  // While an exception unwinds, the report should still name the phase in which it was thrown.
  if (std::uncaught_exceptions() == 0) announce_innermost();
}

void PhaseTimer::end_set_up() {
  charge_innermost();
  open_.front() = index_of(unnamed_phase);
  announce_innermost();
}

std::vector<PhaseTime> PhaseTimer::mean_over_ranks() {
  charge_innermost();
  const Communicator& world = runtime_.world();

  std::string my_names;
  for (const PhaseTime& phase : phases_) {
    if (phase.name != unnamed_phase) my_names += phase.name + '\0';
  }
  std::vector<PhaseTime> means;
  std::istringstream names(broadcast_text(world, my_names));
  for (std::string name; std::getline(names, name, '\0');) means.push_back({name});
  means.push_back({std::string(unnamed_phase)});

  std::vector<double> seconds(means.size());
  std::vector<double> waited(means.size());
  for (const PhaseTime& phase : phases_) {
    const auto row = std::ranges::find(means.begin(), means.end() - 1, phase.name, &PhaseTime::name) - means.begin();
    seconds[row] += phase.seconds / world.size();
    waited[row] += phase.seconds_waited / world.size();
  }
  world.allreduce(seconds, seconds);
  world.allreduce(waited, waited);
  for (std::size_t row = 0; row < means.size(); ++row) {
    means[row].seconds = seconds[row];
    means[row].seconds_waited = waited[row];
  }
  return means;
}

void PhaseTimer::charge_innermost() {
  const Clock::time_point now = Clock::now();
  const double waited = runtime_.seconds_waited();
  PhaseTime& phase = phases_[open_.back()];
  phase.seconds += std::chrono::duration<double>(now - std::exchange(charged_until_, now)).count();
  phase.seconds_waited += waited - std::exchange(waiting_charged_, waited);
}

void PhaseTimer::announce_innermost() { runtime_.set_phase(phases_[open_.back()].name); }

std::size_t PhaseTimer::index_of(std::string_view name) {
  const std::size_t index = std::ranges::find(phases_, name, &PhaseTime::name) - phases_.begin();
  if (index == phases_.size()) phases_.push_back({std::string(name)});
  return index;
}

}  // namespace rondo::job
