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
  // A core takes a row at a time, and a thread of a device takes one number.
  const int row_length = box.extent(0) * to.width;
  const int stretch = kernels_run_on_host ? row_length : 1;
  for_each_index(
      "copy box", box.with(0, 0, row_length / stretch), KOKKOS_LAMBDA(Index3 place) {
        const Index3 row{box.lo.x, place.y, place.z};
        const Real* __restrict source = from.at(row) + place.x;
        Real* __restrict target = to.at(row) + place.x;
        if (merge == Merge::copy) {
          for (int i = 0; i < stretch; ++i) target[i] = source[i];
        } else {
          for (int i = 0; i < stretch; ++i) target[i] += source[i];
        }
      });
}

}  // namespace rondo::detail
