#pragma once

#include <poll.h>

#include <chrono>
#include <vector>

#include "comm/wait/waiter.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::comm {

/// A pollable descriptor that any process of the node can make readable, knowing only a number.
///
/// It is a datagram socket with an abstract name: it leaves no file, and waking needs no descriptor per peer. A wake-up
/// stays until `wait` takes it, and the kernel orders what preceded it before what follows the wait.
class WakeSocket {
 public:
  explicit WakeSocket(std::chrono::milliseconds longest_wait, ProcessId self = {});

  WakeAddress address() const { return address_; }
  void wake(WakeAddress other);
  void watch(int descriptor) { watched_.push_back({descriptor, POLLIN, 0}); }
  /// Blocks until a wake-up, a signal, a readable watched descriptor or the end of the longest wait. Returns the sender
  /// of the wake-up.
  std::optional<ProcessId> wait();

 private:
  std::chrono::milliseconds longest_wait_;
  ProcessId self_;
  Descriptor socket_;
  /// The socket comes first.
  std::vector<pollfd> watched_;
  WakeAddress address_{};
};

}  // namespace rondo::comm
