#pragma once

#include <cstring>
#include <span>

#include "app_api/array/host_copy.hpp"

namespace rondo::detail {

template <class Real>
using Patches = std::span<const PatchOf<Real>>;

enum class Merge { copy, add };

/// Sets or adds to a region of `to` what `from` has at indices that are lower by `shift`.
template <class Real>
void transfer(const PatchOf<Real>& from, const PatchOf<Real>& to, const Box& region, Index3 shift = {},
              Merge merge = Merge::copy) {
  if (region.empty()) return;
  // A core takes a row at a time, and a thread of a device one number.
  const int row_length = region.extent(0) * to.width;
  const int stretch = kernels_run_on_host ? row_length : 1;
  for_each_index(
      "transfer", region.with(0, 0, row_length / stretch), KOKKOS_LAMBDA(Index3 place) {
        const Index3 row{region.lo.x, place.y, place.z};
        const Real* __restrict source = from.at(row - shift) + place.x;
        Real* __restrict target = to.at(row) + place.x;
        if (merge == Merge::copy) {
          for (int i = 0; i < stretch; ++i) target[i] = source[i];
        } else {
          for (int i = 0; i < stretch; ++i) target[i] += source[i];
        }
      });
}

}  // namespace rondo::detail
