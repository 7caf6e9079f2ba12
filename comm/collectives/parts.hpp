#pragma once

#include <optional>
#include <span>
#include <vector>

#include <rondo/buffer.hpp>

namespace rondo::comm {

/// Says which bytes of a borrowed buffer go to, or come from, each rank. By default no rank has any part.
template <class Byte>
class Parts {
 public:
  using Span = std::span<Byte>;

  Parts() = default;

  static Parts whole_for_each(Span buffer, int ranks) { return Parts(buffer, 0, buffer.size(), 0, ranks); }
  static Parts whole_for(Span buffer, int rank) { return Parts(buffer, 0, buffer.size(), rank, rank + 1); }

  static Parts equal(Span buffer, int ranks) {
    return ranks == 0 ? Parts() : Parts(buffer, buffer.size() / ranks, buffer.size() / ranks, 0, ranks);
  }

  static Parts in_blocks(BufferView<Byte> buffer, std::span<const Block> blocks) {
    Parts parts(buffer.bytes, buffer.element_size, 0, 0, static_cast<int>(blocks.size()));
    parts.blocks_.assign(blocks.begin(), blocks.end());
    return parts;
  }

  Span buffer() const { return buffer_; }
  bool has_blocks() const { return !blocks_.empty(); }
  // These bound the ranks that have a part.
  int first_rank() const { return first_rank_; }
  int end_rank() const { return end_rank_; }

  /// An empty part is still a part, whose length is checked.
  std::optional<Span> operator()(int rank) const {
    if (rank < first_rank_ || rank >= end_rank_) return std::nullopt;
    if (blocks_.empty()) return buffer_.subspan(rank * stride_, length_);
    return buffer_.subspan(blocks_[rank].offset * stride_, blocks_[rank].count * stride_);
  }

 private:
  Parts(Span buffer, std::size_t stride, std::size_t length, int first_rank, int end_rank)
      : buffer_(buffer), stride_(stride), length_(length), first_rank_(first_rank), end_rank_(end_rank) {}

  Span buffer_;
  /// The bytes per rank or, with blocks, per element.
  std::size_t stride_ = 0;
  std::size_t length_ = 0;
  std::vector<Block> blocks_;
  int first_rank_ = 0;
  int end_rank_ = 0;
};

using Outgoing = Parts<const std::byte>;
using Incoming = Parts<std::byte>;

}  // namespace rondo::comm
