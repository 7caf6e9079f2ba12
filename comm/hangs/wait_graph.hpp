#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "comm/hangs/wait_report.hpp"

namespace rondo::comm {

/// Who waits for whom. A process that is in neither set is running.
struct WaitGraph {
  std::map<ProcessId, WaitReport> blocked;
  std::set<ProcessId> finished;

  /// Those of `candidates`, all blocked, that nothing could condition even if every other process were free to act.
  std::vector<ProcessId> stuck_among(const std::vector<ProcessId>& candidates) const;
};

/// The cycle among the stuck processes, and what each of them is doing.
std::string describe_deadlock(const WaitGraph& graph, const std::vector<ProcessId>& stuck);

}  // namespace rondo::comm
