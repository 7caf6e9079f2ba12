#pragma once

#include <coroutine>
#include <exception>
#include <utility>

#include "comm/base/pool.hpp"

namespace rondo::comm {

class Collective;
Pool& pool_of(Collective& collective);

/// A step of a collective, written as a coroutine whose first parameter is that collective.
/// It starts when it is awaited, and its exceptions pass to the step that awaited it.
class [[nodiscard]] Task {
 public:
  struct promise_type {
    struct ReturnToCaller : std::suspend_always {
      static std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> ended) noexcept {
        return ended.promise().caller;
      }
    };

    template <class... Rest>
    [[gnu::always_inline]] static void* operator new(std::size_t bytes, Collective& collective,
                                                     const Rest&... /*rest*/) {
      return pool_of(collective).allocate(bytes);
    }
    static void operator delete(void* frame) { Pool::release(frame); }

    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static ReturnToCaller final_suspend() noexcept { return {}; }
    static void return_void() {}
    void unhandled_exception() { failure = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr failure;
  };

  Task() = default;
  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  Task& operator=(Task other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Task() {
    if (frame_) frame_.destroy();
  }

  void start() const { frame_.resume(); }
  bool done() const { return frame_.done(); }
  void rethrow_failure() const {
    if (frame_.promise().failure) std::rethrow_exception(frame_.promise().failure);
  }

  static bool await_ready() { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) const {
    frame_.promise().caller = caller;
    return frame_;
  }
  void await_resume() const { rethrow_failure(); }

 private:
  explicit Task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace rondo::comm
