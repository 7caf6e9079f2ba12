#pragma once

#include <string>
#include <variant>

#include <rondo/key.hpp>

// A program may have keys of its own in the framework's sections, such as species.*.temperature_ev. An optional key of
// the framework can yield its name to such a key, so that a deck's value is not applied twice. The framework then reads
// its own as not given, and as 0 or false.

namespace rondo::detail {

/// A key that yields has its role in this form, which keeps the mark out of the public `KeyRules`.
struct YieldingRole {
  KeyRole operator()(const Parameters& parameters, const std::string& instance) const {
    return role_in ? role_in(parameters, instance) : role;
  }

  KeyRole role = KeyRole::every_step;
  KeyRoleIn role_in{};
};

inline KeyRules yielding(KeyRules rules) {
  const auto* const role = std::get_if<KeyRole>(&rules.role);
  rules.role = KeyRoleIn(role != nullptr ? YieldingRole{.role = *role}
                                         : YieldingRole{.role_in = std::get<KeyRoleIn>(rules.role)});
  return rules;
}

inline bool yields(const AnyKey& key) {
  const auto* const role_in = std::get_if<KeyRoleIn>(&key.rules.role);
  return role_in != nullptr && role_in->target<YieldingRole>() != nullptr;
}

}  // namespace rondo::detail
