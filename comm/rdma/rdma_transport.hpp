#pragma once

#include "comm/transport/transport.hpp"

namespace rondo::comm {

/// The transport of a process's RDMA device: verbs or fabric. The calls do for it what those of `Network` promise.
class RdmaTransport : public Transport {
 public:
  virtual bool poll(FrameSink& sink) = 0;
  /// After `announce_sleep`, the descriptor becomes readable when it is time to poll.
  virtual int wake_descriptor() const = 0;
  virtual void announce_sleep() = 0;
  virtual void abort_transfers() noexcept = 0;
  virtual void close() = 0;
  virtual bool drained() const = 0;
};

}  // namespace rondo::comm
