#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "comm/base/bytes.hpp"

namespace rondo::comm {

/// Puts one peer's numbered messages back into the order in which they were sent. The numbers may wrap round.
class Resequencer {
 public:
  /// Calls `deliver(bytes)` for this message if it is the next, and then for those that it has held back.
  void add(std::uint32_t number, ConstBytes bytes, const auto& deliver) {
    if (number != next_) return void(early_.try_emplace(number, bytes.begin(), bytes.end()));
    deliver(bytes);
    for (++next_; !early_.empty() && early_.contains(next_); ++next_) deliver(early_.extract(next_).mapped());
  }

  /// Returns the number of a message that later ones have overtaken, if there is one.
  std::optional<std::uint32_t> missing() const { return early_.empty() ? std::nullopt : std::optional(next_); }

 private:
  std::uint32_t next_ = 0;
  std::unordered_map<std::uint32_t, std::vector<std::byte>> early_;
};

}  // namespace rondo::comm
