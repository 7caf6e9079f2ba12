#pragma once

#include "comm/connect/event_loop.hpp"

// Asio needs the header above to come first.
#include <boost/asio/signal_set.hpp>

#include <csignal>
#include <functional>
#include <vector>

/// The launcher and the agent each run on one event loop.
namespace rondo::launch {

namespace asio = boost::asio;
using comm::run_until_stopped;
using comm::Timer;

/// Calls a handler on the event loop for each of these signals.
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
    pthread_sigmask(SIG_UNBLOCK, &watched, &earlier_mask_);
    await();
  }
  /// Signals that were blocked before are blocked again, and so stay pending for the next watch.
  ~SignalWatch() { pthread_sigmask(SIG_BLOCK, &earlier_mask_, nullptr); }

 private:
  void await() {
    signals_.async_wait([this](boost::system::error_code /*cancelled*/, int signal) {
      await();
      handler_(signal);
    });
  }

  asio::signal_set signals_;
  std::function<void(int)> handler_;
  sigset_t earlier_mask_{};
};

}  // namespace rondo::launch
