#pragma once

#include <array>
#include <csignal>

namespace rondo::comm {

/// Puts back the handlers of the signals that parts of libfabric take for themselves: libinfinipath when it is loaded,
/// and the opx provider when it is opened. A crash would otherwise have no report, and SIGTERM no checkpoint.
class SignalGuard {
 public:
  SignalGuard() {
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], nullptr, &actions_[i]);
  }
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard() {
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &actions_[i], nullptr);
  }

 private:
  static constexpr std::array signals = {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};
  std::array<struct sigaction, signals.size()> actions_{};
};

}  // namespace rondo::comm
