#pragma once

#include <cstddef>
#include <cstring>
#include <span>

namespace rondo::comm {

using ConstBytes = std::span<const std::byte>;
using Bytes = std::span<std::byte>;

/// Copies between buffers that may overlap, or be empty and null.
inline void move_bytes(ConstBytes from, std::byte* to) {
  if (!from.empty() && from.data() != to) std::memmove(to, from.data(), from.size());
}

}  // namespace rondo::comm
