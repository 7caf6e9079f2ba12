#include "app_api/array/pages.hpp"

#include <sys/mman.h>

#include <memory>

#include <rondo/kernel.hpp>

namespace rondo::detail {
namespace {

std::span<std::byte> whole_huge_pages(void* data, std::size_t bytes) {
  if (!kernels_run_on_host || std::align(huge_page_bytes, huge_page_bytes, data, bytes) == nullptr) return {};
  return {static_cast<std::byte*>(data), bytes / huge_page_bytes * huge_page_bytes};
}

bool advise(std::span<std::byte> pages, int advice) {
  return pages.empty() || ::madvise(pages.data(), pages.size(), advice) == 0;
}

}  // namespace

// Strided passes then miss fewer page translations, and the first touch takes fewer faults.
void prefer_huge_pages(void* data, std::size_t bytes) { advise(whole_huge_pages(data, bytes), MADV_HUGEPAGE); }

void collapse_to_huge_pages(std::span<std::byte> bytes) {
  // This is MADV_COLLAPSE, which came with Linux 6.1. The C library names it only from version 2.37.
  constexpr int collapse = 25;
  const std::span<std::byte> pages = whole_huge_pages(bytes.data(), bytes.size());
  // The kernel passes over a huge page's range unless one of its small pages is present.
  for (std::size_t i = 0; i < pages.size(); i += huge_page_bytes) {
    [[maybe_unused]] const std::byte touched = *static_cast<const volatile std::byte*>(&pages[i]);
  }
  advise(pages, collapse);
}

void release_pages(std::span<std::byte> bytes) {
  const std::span<std::byte> pages = whole_huge_pages(bytes.data(), bytes.size());
  // The first advice frees shared memory, and is refused for private memory.
  if (!advise(pages, MADV_REMOVE)) advise(pages, MADV_DONTNEED);
}

}  // namespace rondo::detail
