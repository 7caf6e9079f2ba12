#pragma once

#include <Random123/philox.h>

#include <cmath>
#include <cstdint>

#include <rondo/vec3.hpp>

namespace rondo {

/// Random numbers without state (Philox). A draw is a function of the seed, the stream and two numbers, such as a
/// particle's id and the step, so it is the same on whichever rank or thread it is made. It works in kernels.
struct Random {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;

  /// Returns three independent values, each above 0 and below 1.
  KOKKOS_FUNCTION Vec3 uniform(std::uint64_t first, std::uint64_t second = 0) const {
    const auto bits = r123::Philox4x64()({{first, second, 0, 0}}, {{seed, stream}});
    Vec3 values;
    for (int i = 0; i < 3; ++i) values[i] = static_cast<double>(bits[i] >> 11 | 1) * 0x1p-53;
    return values;
  }
};

}  // namespace rondo
