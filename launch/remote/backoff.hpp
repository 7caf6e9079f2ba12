#pragma once

#include <algorithm>
#include <cmath>
#include <random>

namespace rondo::launch {

/// How long to wait after so many failures. It varies, so that those who failed together do not return together.
inline double backoff_seconds(int failures) {
  std::random_device random;
  const double longest = std::min(2.0, 0.1 * std::exp2(failures));
  return std::uniform_real_distribution(longest / 2, longest)(random);
}

}  // namespace rondo::launch
