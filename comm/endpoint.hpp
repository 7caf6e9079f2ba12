#pragma once

#include <memory>

#include <rondo/communicator.hpp>

#include "comm/process_id.hpp"
#include "comm/settings.hpp"
#include "comm/shm/node_memory.hpp"

namespace rondo::comm {

class Engine;

/// One process's place in a job: all that `launch` needs of `comm`.
class Endpoint {
 public:
  /// Joins the processes 0 to `size` - 1, which are enrolled in `node`, without waiting for any of them.
  Endpoint(const std::shared_ptr<NodeMemory>& node, ProcessId self, int size, const Settings& settings);
  /// The same with an engine whose wait and transports the caller chose.
  Endpoint(const std::shared_ptr<Engine>& engine, int size);

  const Communicator& world() const { return world_; }

  /// The time spent in blocking calls with nothing to do.
  double seconds_waited() const;

  /// Waits for every rank to do the same. Throws if ranks disagreed on a collective.
  void finalize(Caller caller = Caller::current());

 private:
  std::shared_ptr<Context> context_;
  Communicator world_;
};

}  // namespace rondo::comm
