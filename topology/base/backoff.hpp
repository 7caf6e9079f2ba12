#pragma once

#include <algorithm>
#include <cmath>
#include <random>

namespace rondo {

/// Exponential back-off. Each delay varies by half, so that processes that failed together do not retry together.
struct Backoff {
  double first_seconds;
  double longest_seconds;

  double seconds(int failures, auto&& random) const {
    return std::min(std::ldexp(first_seconds, failures), longest_seconds) *
           std::uniform_real_distribution(0.5, 1.5)(random);
  }
};

}  // namespace rondo
