#pragma once

#include <cstddef>

// This program's use of operator new.

namespace rondo::test {

std::size_t allocation_count();
std::size_t heap_bytes();

}  // namespace rondo::test
