#pragma once

#include <deque>
#include <unordered_map>

#include "comm/messages/operation.hpp"
#include "comm/messages/router.hpp"

namespace rondo::comm {

/// Hands frames to their transports, and keeps those that there is no room for, in order for each peer.
/// It never copies a payload, so an operation is not done until its frame has left.
class SendQueue {
 public:
  struct Frame {
    Header header;
    /// The payload of a `data` frame may have any length, and leaves in pieces.
    ConstBytes payload;
    Operation* completes = nullptr;
  };

  explicit SendQueue(Router& router) : router_(router) {}

  void send(ProcessId to, Frame&& frame) {
    if (has_backlog_for(to) || !try_send(to, frame)) keep(to, frame);
  }

  bool has_backlog_for(ProcessId to) const { return !backlogs_.empty() && backlogs_.contains(to); }

  /// Tries the frames that were kept, and tells whether any bytes left.
  bool flush() { return !backlogs_.empty() && flush_backlogs(); }

 private:
  /// Leaves in `frame` what is still to send.
  bool try_send(ProcessId to, Frame& frame);
  void keep(ProcessId to, const Frame& frame);
  bool flush_backlogs();

  Router& router_;
  /// None of the queues is empty.
  std::unordered_map<ProcessId, std::deque<Frame>> backlogs_;
};

}  // namespace rondo::comm
