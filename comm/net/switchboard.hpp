#pragma once

#include <deque>
#include <functional>
#include <random>
#include <unordered_map>
#include <unordered_set>

#include "comm/process_id.hpp"

namespace rondo::comm {

/// The wait before another try: it doubles with each failure, and jitter keeps callers from returning together.
double backoff_seconds(int failures, std::minstd_rand& random);

/// Decides when a process calls another and whose call it takes, so that each pair ends with exactly one connection.
///
/// It places a few calls at a time, in the order asked, and repeats those that fail. It has no socket and no clock.
class Switchboard {
 public:
  /// Neither acts before it returns.
  struct Means {
    /// Leads to one `call_ended`.
    std::function<void(ProcessId peer, int failures)> call;
    std::function<void(double seconds, std::function<void()> action)> after;
  };

  static constexpr int most_calls = 16;

  Switchboard(ProcessId self, Means means) : self_(self), means_(std::move(means)), random_(index_of(self) + 1) {}

  void want(ProcessId peer);
  /// Tells whether to take the call, and if so counts the pair as connected. Of two that cross, the lower id's wins.
  bool admit(ProcessId caller);
  void call_ended(ProcessId peer, bool admitted);

  bool is_connected(ProcessId peer) { return stages_[peer] == Stage::connected; }

 private:
  enum class Stage : std::uint8_t { unwanted, wanted, connected };

  void note_connected(ProcessId peer);
  void place_calls();

  ProcessId self_;
  Means means_;
  std::minstd_rand random_;
  ByProcess<Stage> stages_;
  std::deque<ProcessId> queue_;
  std::unordered_set<ProcessId> calling_;
  std::unordered_map<ProcessId, int> failures_;
};

}  // namespace rondo::comm
