#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "comm/base/by_process.hpp"

namespace rondo::comm {

/// Decides when a process connects to another and whose attempt it accepts, so that each pair gets one connection.
///
/// It starts a few attempts at a time, in the order asked, and repeats those that fail until it is time to give up. It
/// has no socket and no clock of its own.
class ConnectionManager {
 public:
  /// None of these may call the manager before it returns.
  struct Callbacks {
    /// It leads to one `attempt_ended` or `attempt_failed`. The other kernel has `connect_seconds` to accept.
    std::function<void(ProcessId peer, double connect_seconds)> start_attempt;
    std::function<void(double seconds, std::function<void()> action)> after;
    std::function<double()> seconds_now;
    std::function<std::string(ProcessId)> host_of;
  };

  static constexpr int max_attempts = 16;

  ConnectionManager(ProcessId self, double timeout_seconds, Callbacks callbacks)
      : self_(self), timeout_seconds_(timeout_seconds), callbacks_(std::move(callbacks)), random_(index_of(self) + 1) {}

  void request(ProcessId peer);
  /// Tells whether to accept the peer's attempt, which then counts as connected. If two cross, the lower id's wins.
  bool accept(ProcessId peer);
  /// Call it when the peer has answered.
  void attempt_ended(ProcessId peer, bool accepted);
  /// Throws, with every reason so far, once attempts to the peer have failed for the whole time-out.
  void attempt_failed(ProcessId peer, const std::string& reason);

  bool is_connected(ProcessId peer) { return stages_[peer] == Stage::connected; }

 private:
  enum class Stage : std::uint8_t { unwanted, wanted, connected };

  /// The attempts to reach one peer that have not led to a connection.
  struct Failures {
    int attempts = 0;
    std::optional<double> failing_since;
    std::set<std::string> reasons;
  };

  void note_connected(ProcessId peer);
  void start_attempts();

  ProcessId self_;
  double timeout_seconds_;
  Callbacks callbacks_;
  std::minstd_rand random_;
  ByProcess<Stage> stages_;
  std::deque<ProcessId> queue_;
  std::unordered_set<ProcessId> connecting_;
  std::unordered_map<ProcessId, Failures> failures_;
};

}  // namespace rondo::comm
