#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app_api/keys/key_values.hpp"

namespace rondo::job {

struct Change {
  std::string key;
  std::string before;
  std::string now;
  /// A constant is `fixed` if any key that uses it is, and `initial_state` if all of those keys are.
  KeyRole role = KeyRole::every_step;
  /// A constant lists the keys that give it its role.
  std::vector<std::string> users{};
  /// A constant that takes effect also lists the keys that use it and only shape the initial state.
  std::vector<std::string> unaffected_users{};
  bool is_file = false;
  /// The deck gives this key in place of the one that has changed.
  std::optional<std::string> implied_by{};
};

/// Returns the physics keys and the constants that have another value now. Another way to write the same value is no
/// change, and a key that only follows a constant is not listed beside it. The value of a file is its contents.
std::vector<Change> changes_between(const std::shared_ptr<const detail::KeyValues>& before,
                                    const std::shared_ptr<const detail::KeyValues>& now, std::span<const AnyKey> keys);

}  // namespace rondo::job
