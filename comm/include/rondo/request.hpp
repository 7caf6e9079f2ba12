#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include <rondo/caller.hpp>

namespace rondo {

namespace comm {
class Engine;
class Operation;
struct Internals;
}  // namespace comm

inline constexpr int any_source = -1;
inline constexpr int any_tag = -1;

/// Describes a message that was received or probed.
struct Status {
  int source = any_source;
  int tag = any_tag;
  std::size_t bytes = 0;

  template <class T>
  std::size_t count() const {
    return bytes / sizeof(T);
  }
};

/// An operation under way. Its buffer must stay in place, and its job must go on, until it completes.
/// Destroying a request cancels it if it can, and otherwise waits for it.
class [[nodiscard]] Request {
 public:
  /// Makes a request with nothing left to do.
  Request() = default;
  Request(comm::Engine& engine, comm::Operation* operation) : engine_(&engine), operation_(operation) {}
  Request(Request&& other) noexcept : engine_(other.engine_), operation_(std::exchange(other.operation_, nullptr)) {}
  Request& operator=(Request other) noexcept {
    std::swap(engine_, other.engine_);
    std::swap(operation_, other.operation_);
    return *this;
  }
  ~Request() {
    if (pending()) discard();
  }

  /// A request is pending until `wait` has returned or `cancel` has succeeded.
  bool pending() const { return operation_ != nullptr; }

  /// Blocks until the operation completes. The status describes the message if it was a receive.
  Status wait(Caller caller = Caller::current());

  /// Makes progress without blocking, and tells whether `wait` would now return at once.
  bool test();

  /// Withdraws a receive that no message has matched yet, and tells whether it did.
  bool cancel();

 private:
  friend comm::Internals;
  friend std::size_t wait_any(std::span<Request> requests, Caller caller);
  void discard() noexcept;

  comm::Engine* engine_ = nullptr;
  comm::Operation* operation_ = nullptr;
};

void wait_all(std::span<Request> requests, Caller caller = Caller::current());

/// Blocks until a pending request has completed and returns its index, or the span's size if none is pending.
/// Call `wait` on that request to retire it.
std::size_t wait_any(std::span<Request> requests, Caller caller = Caller::current());

}  // namespace rondo
