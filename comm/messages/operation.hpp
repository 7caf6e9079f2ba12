#pragma once

#include <rondo/request.hpp>

#include "comm/base/pool.hpp"
#include "comm/hangs/wait_report.hpp"

namespace rondo::comm {

class Messenger;

/// A send, receive or collective that the engine advances until it is done.
///
/// The engine and other ranks refer to it and its buffers until then. Destroying it sooner, as an exception may, stops
/// the engine for good.
class Operation : public Pooled {
 public:
  explicit Operation(Messenger& messenger) : messenger_(messenger) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() {
    if (!done_) abandon();
  }

  bool done() const { return done_; }
  void mark_done() { done_ = true; }

  /// Ends the operation if no other rank can have noticed it, and tells whether it did.
  virtual bool cancel() { return false; }
  /// Describes what the operation waits for, until it is done.
  virtual WaitState wait_state() const = 0;
  /// Returns the outcome once the operation is done, or throws if it failed.
  virtual Status result() const { return {}; }

 protected:
  Messenger& messenger() const { return messenger_; }

 private:
  void abandon() noexcept;

  Messenger& messenger_;
  bool done_ = false;
};

}  // namespace rondo::comm
