#pragma once

#include <cstddef>

namespace rondo::comm {

enum class WaitMode { adaptive, spin, yield, sleep };

inline constexpr std::size_t max_eager_bytes = 64 << 10;

/// What a user may choose about communication. Every process of a job has the same.
struct Settings {
  WaitMode wait = WaitMode::adaptive;
  /// The longest message that may travel before its receive is posted. At most `max_eager_bytes`.
  std::size_t eager_limit_bytes = 16 << 10;
  /// The most payload that a rank holds for receives not yet posted, all senders together.
  std::size_t unmatched_limit_bytes = 32 << 20;
  /// Whether long messages may go straight from one process's memory to another's.
  bool single_copy = true;
};

}  // namespace rondo::comm
