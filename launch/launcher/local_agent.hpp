#pragma once

#include <sys/types.h>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// `rondo agent` as a child of this process, with a socket for its standard input.
class LocalAgent {
 public:
  LocalAgent();
  LocalAgent(const LocalAgent&) = delete;
  LocalAgent& operator=(const LocalAgent&) = delete;
  /// Waits for the agent, which ends once its link has closed.
  ~LocalAgent();

  Descriptor take_link() { return std::move(link_); }

 private:
  pid_t pid_ = 0;
  Descriptor link_;
};

}  // namespace rondo::launch
