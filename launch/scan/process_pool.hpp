#pragma once

#include <csignal>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// Runs commands side by side. While it lives, it takes the signals that a launcher would and passes each to every
/// child. No child outlives this process.
class ProcessPool {
 public:
  using OnEnd = std::function<void(int status)>;

  ProcessPool();
  ProcessPool(const ProcessPool&) = delete;
  ProcessPool& operator=(const ProcessPool&) = delete;
  /// Sends SIGTERM to the children that are left, and waits for them.
  ~ProcessPool();

  /// The child has no input, and writes both its streams to `output`. A later wait calls `on_end`.
  void start(std::span<const std::string> command, const Descriptor& output, OnEnd on_end);
  void wait_until_fewer_than(std::size_t count);
  void wait_for_all() { wait_until_fewer_than(1); }

  /// The first signal that has asked for an end, or 0.
  int stop_signal() const { return stop_signal_; }

 private:
  void reap();
  void pass_on(int signal);

  std::map<pid_t, OnEnd> children_;
  sigset_t watched_{};
  sigset_t earlier_mask_{};
  int stop_signal_ = 0;
};

}  // namespace rondo::launch
