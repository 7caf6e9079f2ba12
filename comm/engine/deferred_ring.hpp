#pragma once

#include <functional>
#include <set>

#include "comm/base/process_list.hpp"
#include "comm/base/settings.hpp"

namespace rondo {
class Communicator;
}

namespace rondo::comm {

/// The paced ring of a job that has put it off until some communicator needs all pairs.
struct DeferredRing {
  /// It has its `harmless_peers`.
  RingPacing pacing;
  Group world;
  /// Runs the ring for a blocking call, and tells the user.
  std::function<void(const Communicator&)> run;

  // Only blocking calls use these two. Such a ring waits for all its ranks, so they agree on which came before it.
  // Ranks may start calls on different communicators in different orders.
  std::set<ProcessList> connected = {};
  bool has_connected_world = false;
};

}  // namespace rondo::comm
