#pragma once

#include <cstdint>

#include <rondo/particles.hpp>

// The ids of a grid's particles come from one count, which every rank advances alike without a message.

namespace rondo::detail {

/// Whole numbers below this survive a conversion to double.
inline constexpr double id_limit = 0x1p53;

/// A one-to-one map that spreads any ids evenly.
KOKKOS_INLINE_FUNCTION std::uint64_t scrambled(std::uint64_t id) { return id * 0x9e3779b97f4a7c15; }

/// Returns the first of `count` ids that no particle of the grid has had. Every rank must make the same calls in the
/// same order. Throws if the ids would pass the limit.
std::uint64_t reserve_ids(const Grid& grid, double count);

}  // namespace rondo::detail
