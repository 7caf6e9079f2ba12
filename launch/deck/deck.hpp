#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rondo::deck {

/// One `key = value`, and where the user wrote it.
struct Entry {
  /// With its section, and in lower case except for the name of a constant: "grid.cells", "constants.Bz".
  std::string key;
  /// Without its comment, and without the blanks and quotes around it.
  std::string value;
  /// As "beam.inp:12" or "command line".
  std::string place;
  /// Whether a run has stored it. That run took each number with a leading zero for a number of its own.
  bool is_stored = false;

  /// Throws an `InputError` that gives the place, the entry and then the reason.
  [[noreturn]] void refuse(std::string_view reason) const;
  /// Throws an `InputError` that calls the key unknown and offers the nearest of `valid_keys`, if it is close.
  [[noreturn]] void refuse_key(std::span<const std::string> valid_keys) const;

  /// The value as a list, each item an entry of its own.
  std::vector<Entry> items() const;
  /// Reads true, yes, on, 1 and their opposites.
  bool boolean() const;
  /// The position of the value among `keywords`, ignoring case.
  std::size_t keyword(std::span<const std::string> keywords) const;
};

using Constants = std::map<std::string, double, std::less<>>;
/// The text of each constant that depends on x, y, z or t.
using ProfileConstants = std::map<std::string, std::string, std::less<>>;

/// The entries of a deck with its overrides applied, and the values of its constants. It knows the syntax, and leaves
/// the meaning of keys to its readers. Every fault throws an `InputError` that names its place.
class Deck {
 public:
  /// `name` is what messages call the text. Each override is a `key=value` from the command line.
  Deck(const std::string& name, std::string_view text, std::span<const std::string> overrides = {});
  /// The deck that a run has stored, read as that run read it.
  static Deck stored(const std::string& name, std::string_view text);
  /// A copy with one more override, which must not be of a constant.
  Deck with(std::string_view argument) const;
  /// Takes out the entry of this key, which must not be a constant.
  void remove(std::string_view key);

  const std::string& name() const { return name_; }
  /// In the order of the text, followed by those that only an override gives. No key comes twice.
  const std::vector<Entry>& entries() const { return entries_; }
  /// The entries that came from overrides, in the order given.
  const std::vector<Entry>& overrides() const { return overrides_; }
  /// Null if the deck does not give this key.
  const Entry* find(std::string_view key) const;

  /// The built-in constants, and those of the deck that are numbers.
  const Constants& constants() const { return constants_; }
  const ProfileConstants& profile_constants() const { return profile_constants_; }
  /// Whether the entry defines one of the `profile_constants`.
  bool is_profile_constant(const Entry& entry) const;
  /// The value as an expression over the constants. The result is finite.
  double number(const Entry& entry) const;
  std::int64_t integer(const Entry& entry) const;

 private:
  Deck(std::vector<Entry> entries, std::string name, std::span<const std::string> overrides);

  void apply(Entry entry);
  void evaluate_constant(const Entry& entry, std::vector<std::string>& waiting);
  void refuse_unused_new_constants(std::span<const Entry> added) const;

  std::string name_;
  std::vector<Entry> entries_;
  std::vector<Entry> overrides_;
  Constants constants_;
  ProfileConstants profile_constants_;
};

/// The text of a deck file, or enough of an overlong one for `Deck` to refuse. Throws an `InputError` if unreadable.
std::string read_text(const std::filesystem::path& file);

/// Returns nothing unless the file is a regular one that reads as a deck.
std::optional<Deck> try_read_deck(const std::string& file, std::span<const std::string> overrides = {});

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn one word into the other.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// The candidate that the fewest slips of the keyboard turn into `name`, ignoring case. Empty unless one is close.
std::string nearest(std::string_view name, std::span<const std::string> candidates);

/// Returns `opening` and then the nearest candidate, or `otherwise` if none is close.
std::string suggestion(std::string_view name, std::span<const std::string> candidates,
                       std::string_view opening = "; the nearest is ", std::string_view otherwise = "");

}  // namespace rondo::deck
