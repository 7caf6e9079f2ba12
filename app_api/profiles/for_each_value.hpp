#pragma once

#include <algorithm>
#include <string>

#include "app_api/array/host_copy.hpp"
#include "app_api/profiles/formula.hpp"

namespace rondo::detail {

/// Does what `for_each_value` does for a C++ function, which only the host can call. The points go there in batches.
template <class PointOf, class Take>
void for_each_host_value(const std::string& label, const Profile& profile, double time, std::int64_t count,
                         const PointOf& point_of, const Take& take) {
  constexpr std::int64_t batch = 1 << 14;
  const Storage<Vec3> points = allocate<Vec3>(label, std::min(count, batch));
  for (std::int64_t first = 0; first < count; first += batch) {
    const std::int64_t length = std::min(batch, count - first);
    Kokkos::parallel_for(label, Range(0, length), KOKKOS_LAMBDA(std::int64_t i) { points(i) = point_of(first + i); });
    // Each value comes back in place of its point's x.
    const HostCopy<Vec3> host(points.data(), length);
    Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, length),
                         [&](std::int64_t i) { host.data()[i].x = profile(host.data()[i], time); });
    host.write_back();
    Kokkos::parallel_for(label, Range(0, length), KOKKOS_LAMBDA(std::int64_t i) { take(first + i, points(i).x); });
  }
}

/// For i from 0 to `count`, evaluates the profile at the point that the kernel `point_of(i)` gives, and runs the kernel
/// `take(i, value)`. The point is a `Vec3`, or a `FormulaPoint` if the profile's key has extra variables.
template <class PointOf, class Take>
void for_each_value(const std::string& label, const Profile& profile, double time, std::int64_t count,
                    const PointOf& point_of, const Take& take) {
  if (profile.is_constant()) {
    const double value = profile({});
    Kokkos::parallel_for(label, Range(0, count), KOKKOS_LAMBDA(std::int64_t i) { take(i, value); });
  } else if (profile.formula() == nullptr) {
    for_each_host_value(label, profile, time, count, point_of, take);
  } else {
    const FormulaView formula = profile.formula()->view(time);
    for_each_chunk(
        label, 0, count, KOKKOS_LAMBDA(Chunk chunk) {
          FormulaRegisters registers;
          for_each_in(chunk, [&](int i) { registers.set_point(i, point_of(chunk.first + i)); });
          const double* const values = formula.evaluate(chunk, registers);
          for (int i = 0; i < chunk.length; ++i) take(chunk.first + i, values[i]);
        });
  }
}

}  // namespace rondo::detail
