#pragma once

// clang-format off
#include <utility>  // Boost 1.74's Asio uses std::exchange without including this.
// clang-format on

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include <chrono>
#include <csignal>
#include <functional>
#include <vector>

/// The launcher and the agent each run on one Asio event loop, which stops before anything on it is destroyed.
namespace rondo::launch {

namespace asio = boost::asio;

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

 private:
  asio::steady_timer timer_;
};

class SignalWatch {
 public:
  SignalWatch(asio::io_context& loop, const std::vector<int>& signals, std::function<void(int)> handler)
      : signals_(loop), handler_(std::move(handler)) {
    sigset_t watched;
    sigemptyset(&watched);
    for (const int signal : signals) {
      signals_.add(signal);
      sigaddset(&watched, signal);
    }
    // A process inherits its parent's blocked signals.
    pthread_sigmask(SIG_UNBLOCK, &watched, nullptr);
    await();
  }

 private:
  void await() {
    signals_.async_wait([this](boost::system::error_code /*cancelled*/, int signal) {
      await();
      handler_(signal);
    });
  }

  asio::signal_set signals_;
  std::function<void(int)> handler_;
};

}  // namespace rondo::launch
