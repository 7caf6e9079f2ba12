#pragma once

#include <string>

#include <rondo/kernel.hpp>
#include <rondo/vec3.hpp>

namespace rondo::detail {

/// A chunk is a range of particles or nodes that one thread handles together, so that a kernel can be a few short loops
/// that vectorise.
struct Chunk {
  /// A device gets its width from threads, and wants one particle in each.
  static constexpr int longest = kernels_run_on_host ? 64 : 1;

  static std::int64_t needed_for(std::int64_t particles) { return (particles + longest - 1) / longest; }

  /// Makes the chunk of this number among those that cover the range from `from` up to `to`.
  KOKKOS_FUNCTION Chunk(std::int64_t number, std::int64_t from, std::int64_t to)
      : first(from + number * longest),
        length(longest > 1 && to - first < longest ? static_cast<int>(to - first) : longest) {}

  KOKKOS_FUNCTION std::int64_t end() const { return first + length; }

  std::int64_t first;
  int length;
};

/// A vector for each particle of a chunk, component by component.
struct ChunkVectors {
  KOKKOS_FUNCTION Vec3 operator[](int i) const { return {components[0][i], components[1][i], components[2][i]}; }
  KOKKOS_FUNCTION void set(int i, Vec3 value) {
    for (int axis = 0; axis < 3; ++axis) components[axis][i] = value[axis];
  }

  alignas(kernels_run_on_host ? 64 : alignof(double)) double components[3][Chunk::longest];
};

/// Calls `visit(i)` for each particle of the chunk, with the promise that none touches what another does.
template <class Visit>
[[gnu::flatten]] KOKKOS_FORCEINLINE_FUNCTION void for_each_in(Chunk chunk, const Visit& visit) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int i = 0; i < chunk.length; ++i) visit(i);
}

template <class Visit>
void for_each_chunk(const std::string& label, std::int64_t from, std::int64_t to, const Visit& visit) {
  Kokkos::parallel_for(
      label, Range(0, Chunk::needed_for(to - from)), KOKKOS_LAMBDA(std::int64_t number) {
        // As in for_each_index, a copy keeps what the kernel captured in registers.
        const Visit local = visit;  // NOLINT(performance-unnecessary-copy-initialization)
        local(Chunk(number, from, to));
      });
}

}  // namespace rondo::detail
