#include "app_api/restart/deck_changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <variant>

#include "app_api/keys/job_keys.hpp"
#include "launch/deck/expression.hpp"
#include "launch/deck/syntax.hpp"
#include "launch/deck/text.hpp"

namespace rondo::job {
namespace {

/// Returns the keys of the constants on which a key's value depends, directly or through other constants.
std::set<std::string> constants_behind(const std::string& key, const deck::Deck& deck) {
  std::vector<const deck::Entry*> to_read;
  if (const deck::Entry* entry = deck.find(key)) to_read.push_back(entry);
  std::set<std::string> used;
  for (std::size_t i = 0; i < to_read.size(); ++i) {
    for (const std::string& name : deck::names_in(to_read[i]->value)) {
      const deck::Entry* constant = deck.find(std::string(deck::constants_section) + name);
      if (constant != nullptr && used.insert(constant->key).second) to_read.push_back(constant);
    }
  }
  return used;
}

/// Returns a constant's number, or its text without blanks if it is a profile.
std::variant<double, std::string> meaning_of(const deck::Entry& constant, const deck::Deck& deck) {
  if (!deck.is_profile_constant(constant)) return deck.number(constant);
  std::string text = constant.value;
  std::erase_if(text, deck::is_blank);
  return text;
}

class DeckComparison {
 public:
  DeckComparison(std::shared_ptr<const detail::KeyValues> before, std::shared_ptr<const detail::KeyValues> now)
      : before_(std::move(before)), now_(std::move(now)) {
    for (const auto& [key, meaning] : before_->meanings()) meanings_[key][0] = meaning;
    for (const auto& [key, meaning] : now_->meanings()) meanings_[key][1] = meaning;
    std::erase_if(meanings_, [](const auto& item) { return !is_physics(item.first); });
  }

  void add_constants(std::vector<Change>& changes) const {
    std::map<std::string, std::map<KeyRole, std::vector<std::string>>> users;
    for (const auto& [key, both] : meanings_) {
      // The meaning of a formula is its text, which hides the values of its constants.
      if (both[0] == both[1] && !now_->is_formula(key)) continue;
      for (const std::string& constant : constants_behind(key, now_->deck()))
        users[constant][role_of(key)].push_back(key);
    }
    for (const auto& [constant, by_role] : users) {
      const deck::Entry* earlier = before_->deck().find(constant);
      if (earlier == nullptr || earlier->value == now_->deck().find(constant)->value) continue;
      if (meaning_of(*earlier, before_->deck()) == meaning_of(*now_->deck().find(constant), now_->deck())) continue;
      const KeyRole role = by_role.contains(KeyRole::fixed)        ? KeyRole::fixed
                           : by_role.contains(KeyRole::every_step) ? KeyRole::every_step
                                                                   : KeyRole::initial_state;
      changes.push_back({constant, earlier->value, written_in(*now_, constant), role, by_role.at(role)});
      if (role == KeyRole::every_step && by_role.contains(KeyRole::initial_state))
        changes.back().unaffected_users = by_role.at(KeyRole::initial_state);
    }
  }

  void add_keys(std::vector<Change>& changes) const {
    for (const auto& [key, both] : meanings_) {
      Change change{key, written_in(*before_, key), written_in(*now_, key), role_of(key)};
      if (const deck::Entry* source = now_->entry_implying(key)) change.implied_by = source->key;
      const detail::InputFile* earlier = before_->file_of(key);
      const detail::InputFile* file = now_->file_of(key);
      change.is_file = earlier != nullptr && file != nullptr;
      if (change.is_file && !earlier->checksum.empty() && !file->checksum.empty()) {
        if (earlier->checksum == file->checksum) continue;
        change.before = fmt::format("{} with the checksum {:.8}", earlier->found_at, earlier->checksum);
        change.now = fmt::format("{} with the checksum {:.8}", file->found_at, file->checksum);
      } else if (both[0] == both[1] || change.before == change.now ||
                 (change.is_file && change.before == file->found_at)) {
        continue;
      }
      changes.push_back(std::move(change));
    }
  }

  /// The order of sections matters, since a checkpoint keeps some state by an instance's number, such as the charge
  /// that each electrode has taken.
  void add_orders(std::span<const AnyKey> keys, std::vector<Change>& changes) const {
    std::set<std::string> sections;
    for (const AnyKey& key : keys) {
      const std::size_t star = key.name.find(".*");
      const auto* role = std::get_if<KeyRole>(&key.rules.role);
      if (star != std::string::npos && role != nullptr && *role == KeyRole::fixed)
        sections.insert(key.name.substr(0, star));
    }
    for (const std::string& section : sections) {
      const std::vector<std::string> earlier = before_->instances(section);
      const std::vector<std::string> later = now_->instances(section);
      if (earlier == later || !std::ranges::is_permutation(earlier, later)) continue;
      changes.push_back({fmt::format("the order of the [{}] sections", section),
                         fmt::to_string(fmt::join(earlier, ", ")), fmt::to_string(fmt::join(later, ", ")),
                         KeyRole::fixed});
    }
  }

 private:
  static std::string written_in(const detail::KeyValues& values, const std::string& key) {
    if (const deck::Entry* source = values.entry_implying(key)) {
      return fmt::format("{} (from {} = {})", values.meanings().at(key), source->key, source->value);
    }
    const deck::Entry* entry = values.deck().find(key);
    return entry != nullptr ? entry->value : "not given";
  }

  KeyRole role_of(const std::string& key) const {
    const std::optional<KeyRole> role = now_->role_of(key, Parameters(now_));
    return role ? *role : *before_->role_of(key, Parameters(before_));
  }

  std::shared_ptr<const detail::KeyValues> before_;
  std::shared_ptr<const detail::KeyValues> now_;
  /// This holds the value of each physics key in the earlier deck and in the present one.
  std::map<std::string, std::array<std::string, 2>> meanings_;
};

}  // namespace

std::vector<Change> changes_between(const std::shared_ptr<const detail::KeyValues>& before,
                                    const std::shared_ptr<const detail::KeyValues>& now, std::span<const AnyKey> keys) {
  const DeckComparison comparison(before, now);
  std::vector<Change> changes;
  comparison.add_constants(changes);
  comparison.add_keys(changes);
  comparison.add_orders(keys, changes);
  return changes;
}

}  // namespace rondo::job
