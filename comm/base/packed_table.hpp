#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <ranges>

namespace rondo::comm {

/// A fixed table of numbers, each in as few bits as the largest needs. Copies share their memory.
class PackedTable {
 public:
  PackedTable() = default;
  template <std::ranges::sized_range Numbers>
  explicit PackedTable(const Numbers& numbers)
      : width_(std::bit_width(static_cast<std::uint32_t>(std::ranges::max(numbers)))) {
    // A number may end in the next word, which is therefore always there.
    const auto words = std::make_shared<std::uint64_t[]>(std::ranges::size(numbers) * width_ / 64 + 2);
    std::size_t bit = 0;
    for (const auto number : numbers) {
      const std::uint64_t bits = static_cast<std::uint32_t>(number);
      words[bit / 64] |= bits << bit % 64;
      words[bit / 64 + 1] |= bits >> 1 >> (63 - bit % 64);
      bit += width_;
    }
    words_ = words;
  }

  bool empty() const { return !words_; }
  std::uint32_t operator[](std::size_t index) const {
    const std::size_t bit = index * width_;
    const std::uint64_t bits = words_[bit / 64] >> bit % 64 | words_[bit / 64 + 1] << 1 << (63 - bit % 64);
    return bits & ((std::uint64_t{1} << width_) - 1);
  }

 private:
  std::shared_ptr<const std::uint64_t[]> words_;
  std::size_t width_ = 0;
};

}  // namespace rondo::comm
