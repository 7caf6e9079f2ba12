#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace rondo::detail {

inline void prefetch(std::span<const std::byte> bytes) {
  constexpr std::size_t cache_line = 64;
  for (std::size_t i = 0; i < bytes.size(); i += cache_line) __builtin_prefetch(&bytes[i]);
}

/// Memory that will soon be needed. It is asked for a share at a time between other work, which hides its latency. The
/// pieces are too short and too many for a core to foresee them.
class PrefetchQueue {
 public:
  void add(std::span<const std::byte> bytes) { pieces_.push_back(bytes); }

  /// Asks for one of so many equal shares of what is left.
  void issue_share(std::size_t shares) {
    for (const std::size_t end = next_ + (pieces_.size() - next_) / shares; next_ < end; ++next_) {
      prefetch(pieces_[next_]);
    }
    if (next_ < pieces_.size()) return;
    pieces_.clear();
    next_ = 0;
  }

 private:
  std::vector<std::span<const std::byte>> pieces_;
  std::size_t next_ = 0;
};

}  // namespace rondo::detail
