#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <rondo/intercommunicator.hpp>

#include "comm/base/process_id.hpp"
#include "comm/base/settings.hpp"
#include "comm/hangs/wait_report.hpp"
#include "comm/memory/node_memory.hpp"
#include "comm/messages/unfinished_transfers.hpp"

namespace rondo::comm {

class Connector;
class Engine;

/// One process's place in a job.
class Endpoint {
 public:
  /// Joins `world` without waiting for any of it. `self` is enrolled in `node`, and the job has `processes` in all.
  Endpoint(const std::shared_ptr<NodeMemory>& node, Connector& connector, ProcessId self, Group world, int processes,
           const Settings& settings);
  /// The same with an engine whose wait and network the caller chose.
  Endpoint(const std::shared_ptr<Engine>& engine, Group world);

  const Communicator& world() const { return world_; }

  /// Connects every pair of the world's ranks. `progress` hears of each step that this rank has finished.
  void preconnect(const RingPacing& pacing, const std::function<void(int step, int steps)>& progress);

  /// The two ends of a spawn. The children must be enrolled on their nodes.
  Intercommunicator link_to_children(const Communicator& parents, Group children) const;
  Intercommunicator link_to_parents(const std::vector<ProcessId>& parents) const;

  /// The time spent in blocking calls with nothing to do.
  double seconds_waited() const;

  /// From now on the observer hears of long waits.
  void report_waits_to(WaitObserver& observer);
  /// Makes a sleeping process look for an audit. Any thread may call it.
  void wake();

  /// Waits for the world's other ranks to do the same, and for all their messages. Throws if ranks disagreed on a
  /// collective. Requests that are left over count as complete.
  UnfinishedTransfers finalize(Caller caller = Caller::current());

 private:
  Intercommunicator link(const std::vector<ProcessId>& parents, Group children, bool is_child, int rank) const;

  Communicator world_;
};

}  // namespace rondo::comm
