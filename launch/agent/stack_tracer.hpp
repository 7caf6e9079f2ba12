#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "launch/os/files.hpp"

namespace rondo::launch {

/// Reads the stack of a process's main thread with elfutils' eu-stack, which disturbs it less than a signal would.
/// It is never killed before the job is: a tracer that dies while it attaches leaves its target stopped.
class StackTracer {
 public:
  explicit StackTracer(pid_t target);

  /// The caller must reap this process.
  pid_t pid() const { return pid_; }
  /// Once the tracer has ended, returns the frames, outermost first, or else its error message.
  std::vector<std::string> stack() const;

 private:
  CapturedOutput output_;
  pid_t pid_ = 0;
};

}  // namespace rondo::launch
