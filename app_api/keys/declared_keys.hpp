#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <rondo/key.hpp>

namespace rondo::job {

/// A program's key groups, flattened. Each name comes once: where it came first, as it was declared last.
struct DeclaredKeys {
  explicit DeclaredKeys(std::span<const KeyGroup> groups);

  /// The keys' names are in lower case.
  std::vector<AnyKey> keys;
  /// These are the groups that have a check, each after its members.
  std::vector<KeyGroup> checked;
};

/// Returns a family's name with `instance` in place of its first `*`. Any other name is returned as it is.
std::string member_name(std::string_view name, std::string_view instance);

/// Whether `key` is the declared name, with a word in place of each `*`.
bool belongs_to(std::string_view key, std::string_view family);

/// Returns a text such as "above 0 and at most 1", which is empty if there are no bounds.
std::string describe_bounds(const KeyRules& rules);

}  // namespace rondo::job
