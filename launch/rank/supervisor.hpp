#pragma once

#include <memory>

#include "launch/protocol.hpp"

namespace rondo::launch {

/// Whoever admits this process to its job and hears its news: the node's agent, or the process itself if it was started
/// without the launcher.
class Supervisor {
 public:
  struct Admission {
    Welcome welcome;
    std::shared_ptr<comm::NodeMemory> node;
  };

  virtual ~Supervisor() = default;

  virtual Admission join() = 0;
  virtual void tell(const FromRank& news) = 0;
  /// Whether it is another process, and so can tell of this one's crash by itself.
  virtual bool outlives_rank() const = 0;
};

std::unique_ptr<Supervisor> find_supervisor();

}  // namespace rondo::launch
