#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "app_api/array/prefetch.hpp"

namespace rondo::detail {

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
