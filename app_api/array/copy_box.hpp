#pragma once

#include <span>
#include <vector>

#include <rondo/detail/layout.hpp>
#include <rondo/kernel.hpp>

namespace rondo::detail {

/// One patch for each array of a batch.
template <class Real>
using Patches = std::span<const PatchOf<Real>>;

/// Patches that each hold a part of one array.
template <class Real>
using PatchList = std::vector<PatchOf<Real>>;

enum class Merge { copy, add };

/// Copies or adds the values in a box that both patches hold.
template <class Real>
void copy_box(const PatchOf<Real>& from, const PatchOf<Real>& to, const Box& box, Merge merge = Merge::copy) {
  if (box.empty()) return;
  // A core takes several rows at a time, since those of a halo can be very short. A thread of a device takes one
  // number.
  constexpr int rows = kernels_run_on_host ? 16 : 1;
  const int row_length = box.extent(0) * to.width;
  const int stretch = kernels_run_on_host ? row_length : 1;
  const Box tasks{{}, {row_length / stretch, (box.extent(1) + rows - 1) / rows, box.extent(2)}};
  for_each_index(
      "copy box", tasks, KOKKOS_LAMBDA(Index3 task) {
        const Index3 first = box.lo + Index3{0, task.y * rows, task.z};
        for (Index3 row = first; row.y < first.y + rows && row.y < box.hi.y; ++row.y) {
          const Real* __restrict source = from.at(row) + task.x;
          Real* __restrict target = to.at(row) + task.x;
          if (merge == Merge::copy) {
            for (int i = 0; i < stretch; ++i) target[i] = source[i];
          } else {
            for (int i = 0; i < stretch; ++i) target[i] += source[i];
          }
        }
      });
}

}  // namespace rondo::detail
