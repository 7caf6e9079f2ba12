#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// Reads the stack of a process's main thread with elfutils' eu-stack, which disturbs it less than a signal would.
/// It is never killed before the job is: a tracer that dies while it attaches leaves its target stopped.
class StackTracer {
 public:
  explicit StackTracer(pid_t target);

  /// The caller reaps it.
  pid_t pid() const { return pid_; }
  /// Once it has ended: the frames, outermost first, or else its complaint.
  std::vector<std::string> stack() const;

 private:
  Descriptor output_;
  pid_t pid_;
};

}  // namespace rondo::launch
