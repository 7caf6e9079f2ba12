#include "comm/hangs/wait_graph.hpp"

#include <algorithm>
#include <unordered_map>

namespace rondo::comm {

/// All candidates start as stuck. Each one that turns out not to be may then unblock those that wait for it.
std::vector<ProcessId> WaitGraph::stuck_among(const std::vector<ProcessId>& candidates) const {
  struct OpenCondition {
    std::vector<ProcessId> waiters;
    std::ptrdiff_t missing = 0;
  };
  // Equal conditions are kept once, since every rank may wait for any rank of the world.
  std::map<UnblockCondition, OpenCondition> conditions;
  for (const ProcessId waiter : candidates) {
    for (const UnblockCondition& condition : blocked.at(waiter).wait_state.unblock_conditions)
      conditions[condition].waiters.push_back(waiter);
  }

  std::set<ProcessId> stuck(candidates.begin(), candidates.end());
  std::unordered_map<ProcessId, std::vector<OpenCondition*>> conditions_needing;
  for (auto& [condition, open] : conditions) {
    open.missing = condition.needs == UnblockCondition::Needs::any ? 1 : std::ranges::distance(condition.processes);
    for (const ProcessId other : condition.processes) {
      if (stuck.contains(other)) {
        conditions_needing[other].push_back(&open);
      } else if (!finished.contains(other)) {
        --open.missing;
      }
    }
  }

  std::vector<ProcessId> freed;
  const auto unblock_if_met = [&](OpenCondition& open) {
    if (open.missing > 0) return;
    std::ranges::copy_if(std::exchange(open.waiters, {}), std::back_inserter(freed),
                         [&](ProcessId waiter) { return stuck.erase(waiter) > 0; });
  };
  for (auto& [condition, open] : conditions) unblock_if_met(open);
  while (!freed.empty()) {
    const ProcessId next = freed.back();
    freed.pop_back();
    for (OpenCondition* open : conditions_needing[next]) {
      --open->missing;
      unblock_if_met(*open);
    }
  }
  return {stuck.begin(), stuck.end()};
}

}  // namespace rondo::comm
