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

  /// Returns those of the blocked `candidates` that would stay blocked even if every other process could act.
  std::vector<ProcessId> stuck_among(const std::vector<ProcessId>& candidates) const;
};

/// Describes the cycle among the stuck processes, and what each of them is doing.
std::string describe_deadlock(const WaitGraph& graph, const std::vector<ProcessId>& stuck);

}  // namespace rondo::comm
