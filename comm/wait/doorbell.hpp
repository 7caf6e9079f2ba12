#pragma once

#include "comm/wait/waiter.hpp"
#include "topology/descriptor.hpp"

namespace rondo::comm {

/// A pollable descriptor that any process of the node can make readable, knowing only a number.
///
/// It is a datagram socket with an abstract name: it leaves no file, and ringing needs no descriptor per peer.
class Doorbell {
 public:
  Doorbell();

  WakeAddress address() const { return address_; }
  void ring(WakeAddress other);
  /// Blocks until a ring or a signal.
  void await();

 private:
  Descriptor socket_;
  WakeAddress address_{};
};

}  // namespace rondo::comm
