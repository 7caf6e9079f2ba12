#pragma once

#include <functional>
#include <thread>

#include "launch/os/event_loop.hpp"
#include "launch/report/console.hpp"

namespace rondo::launch {

/// The console on a thread of its own, so that a reader who stalls cannot keep the launcher from signals and failures.
class ConsoleThread {
 public:
  ConsoleThread(asio::io_context& loop, bool tag_lines) : loop_(loop), console_(tag_lines) {}
  ~ConsoleThread() { queue_.stop(); }

  /// Runs `print` after all earlier ones, and then `done`, on the event loop, with `Console::error`.
  void post(std::function<void(Console&)> print, std::function<void(int)> done = {}) {
    asio::post(queue_, [this, print = std::move(print), done = std::move(done)] {
      print(console_);
      if (done) asio::post(loop_, [done, error = console_.error()] { done(error); });
    });
  }

 private:
  asio::io_context& loop_;
  Console console_;
  asio::io_context queue_;
  std::jthread thread_{[this] {
    const auto until_stopped = asio::make_work_guard(queue_);
    queue_.run();
  }};
};

}  // namespace rondo::launch
