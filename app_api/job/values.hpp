#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <rondo/key.hpp>

#include "app_api/job/profiles.hpp"
#include "launch/deck/deck.hpp"

namespace rondo::detail {

/// A deck read against a program's keys. Making one refuses every key that is unknown, missing, malformed or out of
/// bounds, so reading a value later cannot fail.
class Values {
 public:
  Values(deck::Deck deck, std::span<const AnyKey> keys, int ranks, bool is_root);

  const deck::Deck& deck() const { return deck_; }
  int ranks() const { return ranks_; }
  bool is_root() const { return is_root_; }

  const KeyItem* items(const AnyKey& key) const;
  bool given(const AnyKey& key) const;
  bool has(const AnyKey& key) const { return !setting(key).items.empty(); }
  std::vector<std::string> instances(std::string_view section) const;
  /// As the deck has it, or else with its default.
  deck::Entry entry_of(const AnyKey& key) const;

  /// Each key's value, in a form that does not depend on how the deck spells it.
  std::map<std::string, std::string> meanings() const;
  /// Makes an optional key read as if the deck did not give it.
  void ignore(const AnyKey& key) { settings_.at(key.name).items.clear(); }

  void refuse_profile_faults() const { profiles_.refuse_faults(); }

  /// A deck that gives the same run with no overrides, and shows every value and default in its comments.
  std::string resolved_deck() const;

 private:
  struct Setting {
    /// Never a family, but perhaps a member of one.
    AnyKey key;
    /// Empty for an optional key that is not given.
    std::vector<KeyItem> items;
  };

  void settle(AnyKey key);
  std::vector<KeyItem> read(const deck::Entry& entry, const AnyKey& key);
  KeyItem read_item(const deck::Entry& item, const AnyKey& key);
  const Setting& setting(const AnyKey& key) const;
  [[noreturn]] void refuse_missing(const AnyKey& key) const;
  [[noreturn]] void refuse_incomplete(const std::string& section, const std::string& instance,
                                      const AnyKey& missing) const;

  deck::Deck deck_;
  int ranks_;
  bool is_root_;
  job::Profiles profiles_;
  std::map<std::string, Setting> settings_;
};

}  // namespace rondo::detail
