#pragma once

// clang-format off
#include <utility>  // Boost 1.74's Asio uses std::exchange without including this.
// clang-format on

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <chrono>
#include <functional>

/// Connections are made on an Asio event loop, which stops before anything on it is destroyed.
namespace rondo::comm {

namespace asio = boost::asio;

/// Runs the loop until it is stopped. An exception that leaves a handler goes to `on_error`, and the loop goes on.
inline void run_until_stopped(asio::io_context& loop, const std::function<void(const std::exception&)>& on_error) {
  while (!loop.stopped()) {
    try {
      loop.run();
    } catch (const std::exception& error) {
      on_error(error);
    }
  }
}

class Timer {
 public:
  explicit Timer(asio::io_context& loop) : timer_(loop) {}

  /// Replaces any action still to come.
  void start(double seconds, std::function<void()> action) {
    timer_.expires_after(
        std::chrono::duration_cast<asio::steady_timer::duration>(std::chrono::duration<double>(seconds)));
    timer_.async_wait([action = std::move(action)](boost::system::error_code cancelled) {
      if (!cancelled) action();
    });
  }

  /// An action that is already due may still run.
  void cancel() { timer_.cancel(); }

 private:
  asio::steady_timer timer_;
};

}  // namespace rondo::comm
