#include "app_api/job/deck_changes.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "launch/deck/expression.hpp"
#include "launch/deck/syntax.hpp"

namespace rondo::job {
namespace {

/// The keys of the constants on which the physics depends, directly or through other constants.
std::set<std::string> constants_in_use(const deck::Deck& deck) {
  std::vector<const deck::Entry*> to_read;
  for (const deck::Entry& entry : deck.entries()) {
    if (is_physics(entry.key) && !entry.key.starts_with(deck::constants_section)) to_read.push_back(&entry);
  }
  std::set<std::string> used;
  for (std::size_t i = 0; i < to_read.size(); ++i) {
    for (const std::string& name : deck::names_in(to_read[i]->value)) {
      const deck::Entry* constant = deck.find(std::string(deck::constants_section) + name);
      if (constant != nullptr && used.insert(constant->key).second) to_read.push_back(constant);
    }
  }
  return used;
}

}  // namespace

bool is_physics(std::string_view key) {
  constexpr std::array<std::string_view, 8> others{"app",  "output",     "checkpoint", "launch",
                                                   "comm", "time.steps", "time.end",   "grid.ranks"};
  return std::ranges::count(others, key) + std::ranges::count(others, key.substr(0, key.find('.'))) == 0;
}

std::vector<Change> changes_between(const detail::Values& before, const detail::Values& now) {
  std::vector<Change> changes;
  const auto note_if_rewritten = [&](const std::string& key) {
    const auto written_in = [&](const detail::Values& values) {
      const deck::Entry* entry = values.deck().find(key);
      return entry != nullptr ? entry->value : "not given";
    };
    if (written_in(before) != written_in(now)) changes.push_back({key, written_in(before), written_in(now)});
  };

  for (const std::string& key : constants_in_use(now.deck())) {
    const deck::Entry* earlier = before.deck().find(key);
    if (earlier != nullptr && before.deck().number(*earlier) != now.deck().number(*now.deck().find(key)))
      note_if_rewritten(key);
  }

  std::map<std::string, std::array<std::string, 2>> meanings;
  for (const auto& [key, meaning] : before.meanings()) meanings[key][0] = meaning;
  for (const auto& [key, meaning] : now.meanings()) meanings[key][1] = meaning;
  for (const auto& [key, both] : meanings) {
    if (is_physics(key) && both[0] != both[1]) note_if_rewritten(key);
  }
  return changes;
}

}  // namespace rondo::job
