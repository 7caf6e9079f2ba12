#include "comm/hangs/wait_graph.hpp"

#include <algorithm>
#include <unordered_map>

namespace rondo::comm {

/// Starts with all stuck, and lets freedom spread back along the waits.
std::vector<ProcessId> WaitGraph::stuck_among(const std::vector<ProcessId>& candidates) const {
  struct Pending {
    ProcessId waiter;
    std::ptrdiff_t missing;
  };
  std::set<ProcessId> stuck(candidates.begin(), candidates.end());
  std::vector<Pending> unblock_conditions;
  std::unordered_map<ProcessId, std::vector<std::size_t>> releases_needing;
  for (const ProcessId waiter : candidates) {
    for (const UnblockCondition& release : blocked.at(waiter).wait_state.unblock_conditions) {
      std::ptrdiff_t missing = release.needs == UnblockCondition::Needs::any ? 1 : std::ssize(release.processes);
      for (const ProcessId other : release.processes) {
        if (stuck.contains(other)) {
          releases_needing[other].push_back(unblock_conditions.size());
        } else if (!finished.contains(other)) {
          --missing;
        }
      }
      unblock_conditions.push_back({waiter, missing});
    }
  }

  std::vector<ProcessId> freed;
  const auto free_if_released = [&](const Pending& release) {
    if (release.missing <= 0 && stuck.erase(release.waiter) > 0) freed.push_back(release.waiter);
  };
  std::ranges::for_each(unblock_conditions, free_if_released);
  while (!freed.empty()) {
    const ProcessId next = freed.back();
    freed.pop_back();
    for (const std::size_t index : releases_needing[next]) {
      --unblock_conditions[index].missing;
      free_if_released(unblock_conditions[index]);
    }
  }
  return {stuck.begin(), stuck.end()};
}

}  // namespace rondo::comm
