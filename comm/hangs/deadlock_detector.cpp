#include "comm/hangs/deadlock_detector.hpp"

#include <utility>

namespace rondo::comm {

void DeadlockDetector::add_report(const WaitReport& report) {
  graph_.blocked[report.process] = report;
  if (silent_.erase(report.process) > 0 && std::exchange(has_given_up_, false)) reviews_to_answer_ *= 2;
  if (query_.suspects.empty() || report.query != query_.number) return;
  unanswered_.erase(report.process);
  if (unanswered_.empty()) evaluate_answers();
}

void DeadlockDetector::resumed(ProcessId process) {
  graph_.blocked.erase(process);
  silent_.erase(process);
  if (query_.suspects.contains(process)) query_.suspects = {};
}

void DeadlockDetector::finished(ProcessId process) {
  resumed(process);
  graph_.finished.insert(process);
  // The suspects must poll once more after the finished process's last frame has arrived.
  first_epochs_.clear();
}

void DeadlockDetector::review() {
  if (!query_.suspects.empty()) {
    if (++reviews_waited_ < reviews_to_answer_) return;
    has_given_up_ = true;
    silent_.merge(unanswered_);
  }
  std::vector<ProcessId> candidates;
  for (const auto& [process, report] : graph_.blocked) {
    if (!silent_.contains(process)) candidates.push_back(process);
  }
  first_epochs_.clear();
  begin_query(graph_.stuck_among(candidates));
  if (query_.suspects.empty() && silent_.empty()) reviews_to_answer_ = fewest_reviews_to_answer;
}

void DeadlockDetector::begin_query(const std::vector<ProcessId>& suspects) {
  query_ = {query_.number + 1, suspects};
  unanswered_ = {suspects.begin(), suspects.end()};
  reviews_waited_ = 0;
  if (!query_.suspects.empty()) callbacks_.query(query_);
}

void DeadlockDetector::evaluate_answers() {
  const std::vector<ProcessId> suspects = std::exchange(query_.suspects, {}).expand();
  std::uint32_t in_flight = 0;
  std::map<ProcessId, std::uint64_t> epochs;
  for (const ProcessId suspect : suspects) {
    in_flight += graph_.blocked.at(suspect).balance;
    epochs[suspect] = graph_.blocked.at(suspect).epoch;
  }
  if (in_flight != 0 || graph_.stuck_among(suspects) != suspects) return;
  if (std::exchange(first_epochs_, epochs) != epochs) return begin_query(suspects);
  callbacks_.on_deadlock(describe_deadlock(graph_, suspects));
}

}  // namespace rondo::comm
