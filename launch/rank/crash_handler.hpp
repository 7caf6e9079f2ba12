#pragma once

#include <array>
#include <csignal>
#include <exception>
#include <functional>
#include <memory>

#include "launch/protocol/shared_rank_status.hpp"

namespace rondo::launch {

/// While it lives, a crash of this process leaves its signal and stack trace in `status`, and then takes its course.
/// There is one at a time. Only the thread that made it can record an overflow of its own stack.
class CrashHandler {
 public:
  /// `on_crash`, if given, is called from the signal handler once the trace is recorded.
  CrashHandler(SharedRankStatus& status, CrashLatch& latch, std::function<void()> on_crash);
  ~CrashHandler();

 private:
  static constexpr std::array signals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};

  static void handle(int signal, siginfo_t* info, void* context);
  /// Records an exception that leaves a thread or a noexcept function.
  [[noreturn]] static void handle_termination();

  SharedRankStatus& status_;
  CrashLatch& latch_;
  std::function<void()> on_crash_;
  pid_t pid_;
  std::unique_ptr<char[]> stack_;
  std::terminate_handler previous_termination_ = std::set_terminate(handle_termination);
  stack_t previous_stack_{};
  std::array<struct sigaction, signals.size()> previous_actions_{};
};

}  // namespace rondo::launch
