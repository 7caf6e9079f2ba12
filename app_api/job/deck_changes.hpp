#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app_api/job/values.hpp"

namespace rondo::job {

/// Whether a key says what is simulated, rather than how far, on which ranks, or with what output.
bool is_physics(std::string_view key);

struct Change {
  std::string key;
  std::string before;
  std::string now;
};

/// The physics keys and the constants that have another value now. Another way to write the same value is no change,
/// and a key that only follows a constant is not listed beside it.
std::vector<Change> changes_between(const detail::Values& before, const detail::Values& now);

}  // namespace rondo::job
