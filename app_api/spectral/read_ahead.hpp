#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "app_api/array/prefetch.hpp"

namespace rondo::detail {

/// Fetches the input of later work at an even pace during the present work. A core can wait for only a few dozen cache
/// lines at once, so a loop that asks for much at a time stalls, and main memory then idles through the next loops.
class ReadAhead {
 public:
  static constexpr int chunk_bytes = 8 * cache_line_bytes;

  /// Spreads the chunks over so much work, in any unit.
  ReadAhead(std::span<const std::byte* const> chunks, std::int64_t work)
      : next_(chunks.data()), end_(next_ + chunks.size()), interval_(chunks.empty() ? 0 : work / std::ssize(chunks)) {}

  void advance(int work) {
    until_next_ -= work;
    while (__builtin_expect(until_next_ < 0, 0)) fetch_chunk();
  }

  std::int64_t work_done() const { return planned_ - until_next_; }

 private:
  void fetch_chunk() {
    constexpr std::int64_t never = std::int64_t{1} << 60;
    const std::int64_t wait = next_ == end_ ? never : interval_;
    planned_ += wait;
    until_next_ += wait;
    if (next_ == end_) return;
    const std::byte* const chunk = *next_++;
    for (int i = 0; i < chunk_bytes; i += cache_line_bytes) prefetch(chunk + i);
  }

  const std::byte* const* next_;
  const std::byte* const* end_;
  std::int64_t interval_;
  std::int64_t planned_ = 0;
  std::int64_t until_next_ = 0;
};

}  // namespace rondo::detail
