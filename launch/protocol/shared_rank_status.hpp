#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "comm/memory/node_memory.hpp"
#include "launch/report/failure.hpp"

namespace rondo::launch {

/// Text that can live in shared memory and be set by a signal handler. What does not fit is cut off.
template <std::size_t Capacity>
class FixedText {
 public:
  void assign(std::string_view text) { chars_[text.copy(chars_.data(), Capacity - 1)] = '\0'; }
  std::string_view view() const { return {chars_.data(), strnlen(chars_.data(), Capacity)}; }

 private:
  std::array<char, Capacity> chars_;
};

struct StackFrame {
  /// The function's mangled name.
  FixedText<1024> function;
  /// The source file; or, if `line` is 0, the library or program.
  FixedText<256> file;
  int line;
  /// The place in the library or program.
  std::uintptr_t offset;
  /// How many more calls of a recursion this frame stands for.
  int repeats;
};

/// A rank's step, phase and crash. It lives in shared memory, so the agent can still read it after the rank has died in
/// any way. Only the rank writes it, and it starts as zeros.
struct SharedRankStatus {
  std::optional<std::int64_t> current_step() const { return has_step ? std::optional(step.load()) : std::nullopt; }

  std::atomic<bool> has_step;
  std::atomic<std::int64_t> step;
  FixedText<64> phase;
  /// The time spent waiting, up to the start of the step.
  std::atomic<double> seconds_waited;
  comm::ConnectionCounts connections;
  /// Where the rank's `comm::TraceBuffer` lies in the host's memory, or 0 if it has none.
  std::atomic<std::uint64_t> trace_offset;

  /// The exception that led to std::terminate, if any did.
  FixedText<1024> fatal_exception;

  /// Set by the crash handler, which then adds the frames, innermost first.
  std::atomic<int> crash_signal;
  bool stack_overflow;
  std::atomic<std::size_t> depth;
  std::array<StackFrame, 32> frames;
};

/// The first thread of a host to crash sets this. Reading a stack trace is slow, and one is enough.
using CrashLatch = std::atomic<bool>;

/// As in ` in step 212, during "deposit"`, or as much of that as is known.
std::string describe_place(std::optional<std::int64_t> step, std::string_view phase);

/// A rank as the report of its failure names it.
struct FailedRank {
  int rank;
  std::string_view host;
  int pid;
  const SharedRankStatus& status;

  /// As in `rank 7 on node2 (pid 834) WHAT in step 212, during "deposit": DETAIL`.
  Failure blame(int exit_status, std::string_view what, std::string_view detail = {}) const;
  /// The report includes the stack trace, if the rank left one.
  Failure died_of(int signal) const;
};

}  // namespace rondo::launch
