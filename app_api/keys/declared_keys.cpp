#include "app_api/keys/declared_keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "launch/deck/text.hpp"

namespace rondo::job {
namespace {

using GroupsByName = std::map<std::string, const KeyGroup*>;

void find_last_groups(std::span<const KeyGroup> groups, GroupsByName& last) {
  for (const KeyGroup& group : groups) {
    if (group.key) continue;
    last[group.name] = &group;
    find_last_groups(group.members, last);
  }
}

void declare(AnyKey key, std::vector<AnyKey>& keys) {
  key.name = deck::lower_case(key.name);
  if (key.type.kind == detail::KeyKind::keyword && key.rules.keywords.empty()) {
    throw Error(fmt::format("the key {} holds an enum, so its rules must list the keywords", key.name));
  }
  const auto earlier = std::ranges::find(keys, key.name, &AnyKey::name);
  if (earlier == keys.end()) return keys.push_back(std::move(key));
  if (key.rules.yields) return;
  const auto* role = std::get_if<KeyRole>(&key.rules.role);
  if (role != nullptr && *role == KeyRole::every_step && !earlier->rules.yields) key.rules.role = earlier->rules.role;
  *earlier = std::move(key);
}

void flatten(std::span<const KeyGroup> groups, GroupsByName& unvisited, DeclaredKeys& flat) {
  for (const KeyGroup& group : groups) {
    if (group.key) {
      declare(*group.key, flat.keys);
    } else if (const auto node = unvisited.extract(group.name)) {
      const KeyGroup& last = *node.mapped();
      flatten(last.members, unvisited, flat);
      if (last.check) flat.checked.push_back(last);
    }
  }
}

}  // namespace

DeclaredKeys::DeclaredKeys(std::span<const KeyGroup> groups) {
  GroupsByName last;
  find_last_groups(groups, last);
  flatten(groups, last, *this);
}

std::string member_name(std::string_view name, std::string_view instance) {
  std::string member(name);
  if (const std::size_t star = member.find('*'); star != std::string::npos) member.replace(star, 1, instance);
  return member;
}

bool belongs_to(std::string_view key, std::string_view family) {
  const std::size_t star = family.find('*');
  if (star >= key.size()) return key == family;
  return belongs_to(key, member_name(family, key.substr(star, key.find('.', star) - star)));
}

std::string describe_bounds(const KeyRules& rules) {
  std::vector<std::string> bounds;
  if (rules.above) bounds.push_back(fmt::format("above {}", *rules.above));
  if (rules.at_least) bounds.push_back(fmt::format("at least {}", *rules.at_least));
  if (rules.at_most) bounds.push_back(fmt::format("at most {}", *rules.at_most));
  return fmt::format("{}", fmt::join(bounds, " and "));
}

}  // namespace rondo::job
