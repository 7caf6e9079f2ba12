#include "tests/comm/footprint.hpp"

#include <malloc.h>

#include <cstdlib>
#include <new>

namespace {

std::size_t allocations_made = 0;
std::size_t bytes_in_use = 0;

}  // namespace

std::size_t rondo::test::allocation_count() { return allocations_made; }
std::size_t rondo::test::heap_bytes() { return bytes_in_use; }

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  void* memory = std::malloc(bytes);
  ++allocations_made;
  bytes_in_use += malloc_usable_size(memory);
  return memory;
}

void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  bytes_in_use -= malloc_usable_size(memory);
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
