#pragma once

#include <cstddef>
#include <span>

// These calls advise the kernel about the pages of an array. Each acts on the whole huge pages that the bytes cover,
// and does nothing on a device or where Linux declines.

namespace rondo::detail {

inline constexpr std::size_t huge_page_bytes = 2 << 20;

/// Backs shared memory with huge pages now, and keeps its contents. By default Linux gives it only small ones.
void collapse_to_huge_pages(std::span<std::byte> bytes);

/// Gives private or shared memory back to the system. The array stays usable, but these contents are lost.
void release_pages(std::span<std::byte> bytes);

}  // namespace rondo::detail
