#pragma once

#include <cstddef>
#include <span>

namespace rondo::detail {

inline constexpr int cache_line_bytes = 64;

/// Asks for a cache line on behalf of the second-level cache. GCC would drop a call that it has not inlined.
[[gnu::always_inline]] inline void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

/// Asks for some bytes on behalf of the first-level cache.
inline void prefetch(std::span<const std::byte> bytes) {
  for (std::size_t i = 0; i < bytes.size(); i += cache_line_bytes) __builtin_prefetch(&bytes[i]);
}

}  // namespace rondo::detail
