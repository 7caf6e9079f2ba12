#include "comm/hangs/deadlock_detector.hpp"

#include <algorithm>

namespace rondo::comm {

void DeadlockDetector::hear(const Testimony& testimony) {
  graph_.blocked[testimony.process] = testimony;
  if (silent_.erase(testimony.process) > 0 && std::exchange(has_given_up_, false)) reviews_to_answer_ *= 2;
  if (audit_.suspects.empty() || testimony.audit != audit_.number) return;
  unanswered_.erase(testimony.process);
  if (unanswered_.empty()) judge();
}

void DeadlockDetector::resumed(ProcessId process) {
  graph_.blocked.erase(process);
  silent_.erase(process);
  if (std::ranges::binary_search(audit_.suspects, process)) audit_.suspects.clear();
}

void DeadlockDetector::finished(ProcessId process) {
  resumed(process);
  graph_.finished.insert(process);
  // Suspects must poll once more after its last frame has arrived.
  first_spells_.clear();
}

void DeadlockDetector::review() {
  if (!audit_.suspects.empty()) {
    if (++reviews_waited_ < reviews_to_answer_) return;
    has_given_up_ = true;
    silent_.merge(unanswered_);
  }
  std::vector<ProcessId> candidates;
  for (const auto& [process, testimony] : graph_.blocked) {
    if (!silent_.contains(process)) candidates.push_back(process);
  }
  first_spells_.clear();
  begin_audit(graph_.stuck_among(candidates));
  if (audit_.suspects.empty() && silent_.empty()) reviews_to_answer_ = fewest_reviews_to_answer;
}

void DeadlockDetector::begin_audit(std::vector<ProcessId> suspects) {
  audit_ = {audit_.number + 1, std::move(suspects)};
  unanswered_ = {audit_.suspects.begin(), audit_.suspects.end()};
  reviews_waited_ = 0;
  if (!audit_.suspects.empty()) means_.audit(audit_);
}

void DeadlockDetector::judge() {
  const std::vector<ProcessId> suspects = std::exchange(audit_.suspects, {});
  std::uint32_t in_flight = 0;
  std::map<ProcessId, std::uint64_t> spells;
  for (const ProcessId suspect : suspects) {
    in_flight += graph_.blocked.at(suspect).balance;
    spells[suspect] = graph_.blocked.at(suspect).spell;
  }
  if (in_flight != 0 || graph_.stuck_among(suspects) != suspects) return;
  if (std::exchange(first_spells_, spells) != spells) return begin_audit(suspects);
  means_.convict(describe_deadlock(graph_, suspects));
}

}  // namespace rondo::comm
