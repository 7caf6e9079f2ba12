#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "comm/base/process_id.hpp"

namespace rondo::comm {

/// The wait before another try: it doubles with each failure, and jitter keeps callers from returning together.
double backoff_seconds(int failures, std::minstd_rand& random);

/// Decides when a process calls another and whose call it takes, so that each pair ends with exactly one connection.
///
/// It places a few calls at a time, in the order asked, and repeats those that fail until it is time to give up. It has
/// no socket and no clock of its own.
class ConnectionManager {
 public:
  /// None calls back before it returns.
  struct Callbacks {
    /// Leads to one `call_ended` or `call_failed`. The other kernel has `connect_seconds` to take the call.
    std::function<void(ProcessId peer, double connect_seconds)> call;
    std::function<void(double seconds, std::function<void()> action)> after;
    std::function<double()> seconds_now;
    std::function<std::string(ProcessId)> host_of;
  };

  static constexpr int max_attempts = 16;

  ConnectionManager(ProcessId self, double timeout_seconds, Callbacks means)
      : self_(self), timeout_seconds_(timeout_seconds), callbacks_(std::move(means)), random_(index_of(self) + 1) {}

  void want(ProcessId peer);
  /// Tells whether to take the call, and if so counts the pair as connected. Of two that cross, the lower id's wins.
  bool admit(ProcessId caller);
  /// The peer has answered.
  void call_ended(ProcessId peer, bool admitted);
  /// Throws, with every reason so far, once calls to the peer have failed for the whole time-out.
  void call_failed(ProcessId peer, const std::string& reason);

  bool is_connected(ProcessId peer) { return stages_[peer] == Stage::connected; }

 private:
  enum class Stage : std::uint8_t { unwanted, wanted, connected };

  /// The calls to one peer that have not connected it.
  struct Trouble {
    int calls = 0;
    std::optional<double> failing_since;
    std::set<std::string> reasons;
  };

  void note_connected(ProcessId peer);
  void place_calls();

  ProcessId self_;
  double timeout_seconds_;
  Callbacks callbacks_;
  std::minstd_rand random_;
  ByProcess<Stage> stages_;
  std::deque<ProcessId> queue_;
  std::unordered_set<ProcessId> calling_;
  std::unordered_map<ProcessId, Trouble> troubles_;
};

}  // namespace rondo::comm
