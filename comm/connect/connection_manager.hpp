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

/// Decides when a process attempts another and whose start_attempt it takes, so that each pair ends with exactly one
/// connection.
///
/// It places a few attempts at a time, in the order asked, and repeats those that fail until it is time to give up. It
/// has no socket and no clock of its own.
class ConnectionManager {
 public:
  /// None attempts back before it returns.
  struct Callbacks {
    /// Leads to one `attempt_ended` or `attempt_failed`. The other kernel has `connect_seconds` to take the
    /// start_attempt.
    std::function<void(ProcessId peer, double connect_seconds)> start_attempt;
    std::function<void(double seconds, std::function<void()> action)> after;
    std::function<double()> seconds_now;
    std::function<std::string(ProcessId)> host_of;
  };

  static constexpr int max_attempts = 16;

  ConnectionManager(ProcessId self, double timeout_seconds, Callbacks callbacks)
      : self_(self), timeout_seconds_(timeout_seconds), callbacks_(std::move(callbacks)), random_(index_of(self) + 1) {}

  void request(ProcessId peer);
  /// Tells whether to take the start_attempt, and if so counts the pair as connected. Of two that cross, the lower id's
  /// wins.
  bool admit(ProcessId peer);
  /// The peer has answered.
  void attempt_ended(ProcessId peer, bool admitted);
  /// Throws, with every reason so far, once attempts to the peer have failed for the whole time-out.
  void attempt_failed(ProcessId peer, const std::string& reason);

  bool is_connected(ProcessId peer) { return stages_[peer] == Stage::connected; }

 private:
  enum class Stage : std::uint8_t { unwanted, wanted, connected };

  /// The attempts to one peer that have not connected it.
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
