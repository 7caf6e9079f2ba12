#pragma once

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <tuple>
#include <vector>

#include "tests/simulator/random.hpp"

namespace rondo::sim {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// Simulated time, in seconds, and the one source of chance. Actions that are due together run in the order given.
class Timeline {
 public:
  using Action = std::function<void()>;

  explicit Timeline(std::uint64_t seed) : random_(seed) {}

  double now() const { return now_; }
  Random& random() { return random_; }
  double draw(const Delay& delay) { return delay.draw(random_); }

  void at(double time, Action action) {
    events_.push_back({time, ++scheduled_, std::move(action)});
    std::ranges::push_heap(events_, is_later);
  }
  void after(double seconds, Action action) { at(now_ + seconds, std::move(action)); }
  /// As on a connection: nothing overtakes what was sent earlier. `last_arrival` is the connection's.
  void in_order(double& last_arrival, const Delay& delay, Action action) {
    last_arrival = std::max(last_arrival, now_ + draw(delay));
    at(last_arrival, std::move(action));
  }

  /// Returns when nothing is left to happen before the end.
  void run() {
    while (!events_.empty() && events_.front().time < end_) {
      std::ranges::pop_heap(events_, is_later);
      const Event event = std::move(events_.back());
      events_.pop_back();
      now_ = event.time;
      record(std::bit_cast<std::uint64_t>(now_));
      event.action();
    }
  }
  void end_at(double time) { end_ = time; }

  /// A hash of the time of every action so far, and of all else that was recorded.
  std::uint64_t trace() const { return trace_; }
  void record(std::uint64_t fact) { trace_ = (std::rotl(trace_, 5) ^ fact) * 0x9e37'79b9'7f4a'7c15; }

 private:
  struct Event {
    double time;
    std::uint64_t number;
    Action action;
  };

  static constexpr auto is_later = [](const Event& a, const Event& b) {
    return std::tie(a.time, a.number) > std::tie(b.time, b.number);
  };

  Random random_;
  double now_ = 0;
  double end_ = never;
  std::vector<Event> events_;
  std::uint64_t scheduled_ = 0;
  std::uint64_t trace_ = 0;
};

}  // namespace rondo::sim
