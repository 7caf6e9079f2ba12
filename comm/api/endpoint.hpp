#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <rondo/intercommunicator.hpp>

#include "comm/engine/context.hpp"

namespace rondo::comm {

class Connector;

/// One process's membership of a job: its engine, its world, and its links to parents and children.
class Endpoint {
 public:
  /// Joins `world` without waiting for any of it. `self` has been added to `node`, and the job has `processes` in all.
  /// Without the `hosts` of the world's ranks, its first collective makes connections to find them out.
  Endpoint(const std::shared_ptr<NodeMemory>& node, Connector& connector, ProcessId self, Group world, int processes,
           const Settings& settings, HostMap hosts = {});
  /// Joins `world` with an engine whose waiter and network the caller chose.
  Endpoint(const std::shared_ptr<Engine>& engine, Group world, HostMap hosts = {});

  const Communicator& world() const { return world_; }
  Engine& engine() const { return world_.context_->engine(); }

  /// Connects every pair of the ranks. `progress` is called for each step that this rank has finished.
  static void preconnect(const Communicator& ranks, const RingPacing& pacing,
                         const std::function<void(int step, int steps)>& progress);
  void preconnect(const RingPacing& pacing, const std::function<void(int step, int steps)>& progress) const {
    preconnect(world_, pacing, progress);
  }
  /// Leaves the ring to each communicator within the world that needs all pairs, and in which a rank has more than the
  /// `harmless_peers`. A blocking call has `connect` run it. Every rank of the world must do the same.
  void put_off_preconnect(const RingPacing& pacing, std::function<void(const Communicator&)> connect) const;

  /// These make the two ends of a spawn. The children must have been added to their nodes.
  Intercommunicator link_to_children(const Communicator& parents, Group children) const;
  Intercommunicator link_to_parents(const std::vector<ProcessId>& parents) const;

  /// Waits for the world's other ranks to do the same, and for all their messages. Throws if ranks disagreed on a
  /// collective. Requests that are left over count as complete.
  UnfinishedTransfers finalize(Caller caller = Caller::current());

 private:
  Intercommunicator link(const std::vector<ProcessId>& parents, Group children, bool is_child, int rank) const;

  Communicator world_;
};

}  // namespace rondo::comm
