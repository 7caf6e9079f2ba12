#pragma once

#include <limits>
#include <optional>
#include <span>

#include <rondo/buffer.hpp>

namespace rondo::comm {

/// Says which bytes of a borrowed buffer go to, or come from, each rank. By default no rank has any part.
template <class Byte>
class Parts {
 public:
  using Span = std::span<Byte>;

  Parts() = default;

  static Parts whole_for_each(Span buffer) { return Parts(buffer, 0, buffer.size()); }
  static Parts equal(Span buffer, int ranks) { return Parts(buffer, buffer.size() / ranks, buffer.size() / ranks); }

  static Parts whole_for(Span buffer, int rank) {
    Parts parts = whole_for_each(buffer);
    parts.first_rank_ = parts.last_rank_ = rank;
    return parts;
  }

  static Parts in_blocks(BufferView<Byte> buffer, std::span<const Block> blocks) {
    Parts parts(buffer.bytes, buffer.element_size, 0);
    parts.blocks_ = blocks;
    return parts;
  }

  /// An empty part is still a part: it is sent, so that its length is checked.
  std::optional<Span> operator[](int rank) const {
    if (rank < first_rank_ || rank > last_rank_) return std::nullopt;
    if (blocks_.empty()) return buffer_.subspan(rank * stride_, length_);
    return buffer_.subspan(blocks_[rank].offset * stride_, blocks_[rank].count * stride_);
  }

 private:
  Parts(Span buffer, std::size_t stride, std::size_t length)
      : buffer_(buffer), stride_(stride), length_(length), last_rank_(std::numeric_limits<int>::max()) {}

  Span buffer_;
  /// The bytes per rank or, with blocks, per element.
  std::size_t stride_ = 0;
  std::size_t length_ = 0;
  std::span<const Block> blocks_;
  int first_rank_ = 0;
  int last_rank_ = -1;
};

using Outgoing = Parts<const std::byte>;
using Incoming = Parts<std::byte>;

}  // namespace rondo::comm
