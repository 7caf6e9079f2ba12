#include "comm/hangs/wait_graph.hpp"

#include <algorithm>
#include <unordered_map>

namespace rondo::comm {

/// All candidates start as stuck. Each one that turns out not to be may then unblock those that wait for it.
std::vector<ProcessId> WaitGraph::stuck_among(const std::vector<ProcessId>& candidates) const {
  struct OpenCondition {
    ProcessId waiter;
    std::ptrdiff_t missing;
  };
  std::set<ProcessId> stuck(candidates.begin(), candidates.end());
  std::vector<OpenCondition> unblock_conditions;
  std::unordered_map<ProcessId, std::vector<std::size_t>> conditions_needing;
  for (const ProcessId waiter : candidates) {
    for (const UnblockCondition& condition : blocked.at(waiter).wait_state.unblock_conditions) {
      std::ptrdiff_t missing = condition.needs == UnblockCondition::Needs::any ? 1 : std::ssize(condition.processes);
      for (const ProcessId other : condition.processes) {
        if (stuck.contains(other)) {
          conditions_needing[other].push_back(unblock_conditions.size());
        } else if (!finished.contains(other)) {
          --missing;
        }
      }
      unblock_conditions.push_back({waiter, missing});
    }
  }

  std::vector<ProcessId> freed;
  const auto unblock_if_met = [&](const OpenCondition& condition) {
    if (condition.missing <= 0 && stuck.erase(condition.waiter) > 0) freed.push_back(condition.waiter);
  };
  std::ranges::for_each(unblock_conditions, unblock_if_met);
  while (!freed.empty()) {
    const ProcessId next = freed.back();
    freed.pop_back();
    for (const std::size_t index : conditions_needing[next]) {
      --unblock_conditions[index].missing;
      unblock_if_met(unblock_conditions[index]);
    }
  }
  return {stuck.begin(), stuck.end()};
}

}  // namespace rondo::comm
