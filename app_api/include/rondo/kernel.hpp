#pragma once

#include <Kokkos_Core.hpp>

#include <cstdint>
#include <string>

#include <rondo/box.hpp>

namespace rondo {

/// Memory that kernels can reach.
template <class T>
using Storage = Kokkos::View<T*>;

namespace detail {
void require_memory_for_array(const std::string& label, double bytes);
void prefer_huge_pages(void* data, std::size_t bytes);
}  // namespace detail

/// Uninitialised elements. Every field, particle, work array and message buffer of the framework comes from here.
/// Throws an `InputError` if they alone are past the memory of the node.
template <class T>
Storage<T> allocate(const std::string& label, std::int64_t count) {
  detail::require_memory_for_array(label, static_cast<double>(count) * sizeof(T));
  const Storage<T> array(Kokkos::view_alloc(label, Kokkos::WithoutInitializing), count);
  detail::prefer_huge_pages(array.data(), count * sizeof(T));
  return array;
}

using Range = Kokkos::RangePolicy<Kokkos::IndexType<std::int64_t>>;

/// Runs the kernel `visit(Index3)` for every index in the box.
template <class Visit>
void for_each_index(const std::string& label, const Box& box, const Visit& visit) {
  if (box.empty()) return;
  // A plain inner loop vectorises, and MDRangePolicy's does not.
  const std::int64_t rows_per_plane = box.extent(1);
  Kokkos::parallel_for(
      label, Range(0, rows_per_plane * box.extent(2)), KOKKOS_LAMBDA(std::int64_t row) {
        // A copy that no store can alias, so what the kernel captured stays in registers.
        const Visit local = visit;  // NOLINT(performance-unnecessary-copy-initialization)
        const Index3 first =
            box.lo + Index3{0, static_cast<int>(row % rows_per_plane), static_cast<int>(row / rows_per_plane)};
        const int length = box.extent(0);
        for (int i = 0; i < length; ++i) local(first + Index3{i, 0, 0});
      });
}

}  // namespace rondo
