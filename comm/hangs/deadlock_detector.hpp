#pragma once

#include <functional>
#include <map>
#include <string>

#include "comm/hangs/wait_graph.hpp"

namespace rondo::comm {

/// Proves deadlocks from what blocked processes say. It has no clock and no link, and no delay can make it wrong.
///
/// Processes that seem stuck are audited twice. If each says the same both times, then at any instant between the two
/// audits all were as they said (Mattern's four counters). If their balances also cancel, no frame was then on its way
/// from one to another, and nothing else can condition them.
class DeadlockDetector {
 public:
  struct Callbacks {
    /// Passes it to each of its suspects.
    std::function<void(const WaitQuery&)> query;
    std::function<void(const std::string& report)> on_deadlock;
  };

  explicit DeadlockDetector(Callbacks callbacks) : callbacks_(std::move(callbacks)) {}

  const WaitGraph& graph() const { return graph_; }

  void add_report(const WaitReport& report);
  void resumed(ProcessId process);
  /// All that it sent has arrived, and it sends no more.
  void finished(ProcessId process);

  /// Looks for suspects. Call it a few times a second while any process is blocked.
  void review();

 private:
  static constexpr int fewest_reviews_to_answer = 4;

  void begin_query(std::vector<ProcessId> suspects);
  void evaluate_answers();

  Callbacks callbacks_;
  WaitGraph graph_;

  /// No query is under way if it has no suspects.
  WaitQuery query_;
  std::set<ProcessId> unanswered_;
  int reviews_waited_ = 0;
  /// Doubles when an answer comes after its query was given up, or a slow job could never be convicted.
  int reviews_to_answer_ = fewest_reviews_to_answer;
  bool has_given_up_ = false;
  /// The epoch of each suspect in the first of two audits.
  std::map<ProcessId, std::uint64_t> first_epochs_;
  /// Those that ignored an query, as a stopped process does. They count as running until they speak.
  std::set<ProcessId> silent_;
};

}  // namespace rondo::comm
