#pragma once

#include <functional>
#include <map>
#include <string>

#include "comm/hangs/wait_graph.hpp"

namespace rondo::comm {

/// Proves deadlocks from what blocked processes report. It has no clock and no link, and no delay can make it wrong.
///
/// Processes that seem stuck, the suspects, are queried twice. If each reports the same both times, then at any instant
/// between the two queries all were as they reported (Mattern's four counters). If their balances also cancel, no frame
/// was then on its way from one to another, and nothing else can unblock them.
class DeadlockDetector {
 public:
  struct Callbacks {
    /// It passes the query to each of its suspects.
    std::function<void(const WaitQuery&)> query;
    std::function<void(const std::string& report)> on_deadlock;
  };

  explicit DeadlockDetector(Callbacks callbacks) : callbacks_(std::move(callbacks)) {}

  const WaitGraph& graph() const { return graph_; }

  void add_report(const WaitReport& report);
  void resumed(ProcessId process);
  /// Call it when all that the process sent has arrived, and it sends no more.
  void finished(ProcessId process);

  /// Looks for suspects. Call it a few times a second while any process is blocked.
  void review();

 private:
  static constexpr int fewest_reviews_to_answer = 4;

  void begin_query(const std::vector<ProcessId>& suspects);
  void evaluate_answers();

  Callbacks callbacks_;
  WaitGraph graph_;

  /// No query is under way if it has no suspects.
  WaitQuery query_;
  std::set<ProcessId> unanswered_;
  int reviews_waited_ = 0;
  /// This doubles when an answer comes after its query was given up, or a slow job's deadlock could never be proved.
  int reviews_to_answer_ = fewest_reviews_to_answer;
  bool has_given_up_ = false;
  /// The epoch of each suspect in the first of two queries.
  std::map<ProcessId, std::uint64_t> first_epochs_;
  /// These processes ignored a query, as a stopped one does. They count as running until they report again.
  std::set<ProcessId> silent_;
};

}  // namespace rondo::comm
