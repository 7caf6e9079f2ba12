#pragma once

#include <cstddef>
#include <cstdint>

#include <rondo/box.hpp>

namespace rondo::detail {

/// Where each index of a box lies in an array. This is the one place that knows it for fields and work arrays.
///
/// The indices of a row, which runs along x, are neighbours in memory. Rows and planes may have gaps between them,
/// except in a box that is a single line.
struct Layout {
  /// Has no gaps, as messages and files need.
  KOKKOS_FUNCTION static constexpr Layout dense(const Box& box) {
    return {box, box.extent(0), std::int64_t{box.extent(0)} * box.extent(1)};
  }

  /// Rounds long rows and planes up to whole cache lines, so that vectors find them aligned. It adds one more line
  /// where the length would make neighbours compete for the same cache sets.
  static Layout padded(const Box& box, std::size_t bytes_per_index);

  KOKKOS_FUNCTION constexpr std::int64_t offset(Index3 i) const {
    return (i.z - box.lo.z) * plane_stride + (i.y - box.lo.y) * row_stride + (i.x - box.lo.x);
  }

  /// The difference between the offsets of two neighbours along an axis.
  KOKKOS_FUNCTION constexpr std::int64_t stride(int axis) const {
    return axis == 0 ? 1 : axis == 1 ? row_stride : plane_stride;
  }

  /// The length of the array from its first index to its last, gaps included.
  KOKKOS_FUNCTION constexpr std::int64_t size() const { return box.empty() ? 0 : offset(box.hi - Index3{1, 1, 1}) + 1; }

  Box box{};
  std::int64_t row_stride = 0;
  std::int64_t plane_stride = 0;
};

/// An array in kernel memory with one `T` for each index of a box. It owns nothing.
template <class T>
struct IndexedArray {
  KOKKOS_FUNCTION T& operator()(Index3 index) const { return data[layout.offset(index)]; }

  T* data = nullptr;
  Layout layout{};
};

/// The same for code that does not know the type of the values: each index has `width` real numbers side by side.
template <class Real>
struct PatchOf {
  KOKKOS_FUNCTION const Box& box() const { return layout.box; }
  KOKKOS_FUNCTION Real* at(Index3 index) const { return data + layout.offset(index) * width; }
  /// The count of real numbers, gaps included.
  std::int64_t size() const { return layout.size() * width; }

  /// The part that holds a box, which must not be empty.
  PatchOf part(const Box& inner) const {
    return {at(inner.lo), {inner, layout.row_stride, layout.plane_stride}, width};
  }

  /// The same memory under indices that are higher by `shift`.
  PatchOf shifted(Index3 shift) const {
    return {data, {layout.box.shifted(shift), layout.row_stride, layout.plane_stride}, width};
  }

  /// `T` must consist of `width` real numbers.
  template <class T>
  IndexedArray<T> as() const {
    return {reinterpret_cast<T*>(data), layout};
  }

  Real* data = nullptr;
  Layout layout{};
  int width = 1;
};

using Patch = PatchOf<double>;

}  // namespace rondo::detail
