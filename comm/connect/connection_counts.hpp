#pragma once

#include <atomic>

namespace rondo::comm {

/// The connections that a process has made or accepted. It may live in shared memory that starts as zeros.
struct ConnectionCounts {
  std::atomic<int> tcp;
  std::atomic<int> verbs;
};

}  // namespace rondo::comm
