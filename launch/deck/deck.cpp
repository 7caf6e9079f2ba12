#include "launch/deck/deck.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include <rondo/error.hpp>

#include "launch/deck/expression.hpp"
#include "launch/deck/syntax.hpp"
#include "launch/deck/text.hpp"
#include "launch/os/files.hpp"

namespace rondo::deck {
namespace {

/// CODATA 2022, in SI units.
Constants built_in_constants() {
  return {{"pi", std::numbers::pi},       {"c", 299792458.0},         {"q_e", 1.602176634e-19},
          {"m_e", 9.1093837139e-31},      {"m_p", 1.67262192595e-27}, {"m_u", 1.66053906892e-27},
          {"epsilon0", 8.8541878188e-12}, {"mu0", 1.25663706127e-6},  {"k_B", 1.380649e-23}};
}

bool is_constant(const Entry& entry) { return entry.key.starts_with(constants_section); }

std::string constant_name(const Entry& entry) { return entry.key.substr(constants_section.size()); }

void check_constant_name(const Entry& entry, const Constants& built_in) {
  const std::string name = constant_name(entry);
  if (is_digit(name.front()) || !std::ranges::all_of(name, is_word)) {
    entry.refuse("the name of a constant is made of A-Z, a-z, 0-9 and _, and does not start with a digit");
  }
  if (built_in.contains(name) || std::ranges::count(variable_names, name) > 0) {
    entry.refuse(fmt::format("{} is built in and cannot be redefined; choose another name", name));
  }
}

void refuse_repeats(std::span<const Entry> entries) {
  std::map<std::string_view, const Entry*> seen;
  for (const Entry& entry : entries) {
    if (const auto [first, is_new] = seen.emplace(entry.key, &entry); !is_new) {
      entry.refuse(
          fmt::format("this key is repeated; it is already {} ({})", first->second->value, first->second->place));
    }
  }
}

}  // namespace

Deck::Deck(const std::string& name, std::string_view text, std::span<const std::string> overrides)
    : Deck(parse_lines(name, text), name, overrides) {}

Deck Deck::stored(const std::string& name, std::string_view text) {
  std::vector<Entry> entries = parse_lines(name, text);
  for (Entry& entry : entries) entry.is_stored = true;
  return {std::move(entries), name, {}};
}

Deck Deck::with(std::string_view argument) const {
  Deck copy = *this;
  copy.apply(parse_override(argument));
  return copy;
}

void Deck::remove(std::string_view key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
}

Deck::Deck(std::vector<Entry> entries, std::string name, std::span<const std::string> overrides)
    : name_(std::move(name)), entries_(std::move(entries)), constants_(built_in_constants()) {
  refuse_repeats(entries_);
  const std::size_t written = entries_.size();
  if (overrides.size() > max_entries) throw InputError(fmt::format("command line: over {} overrides", max_entries));
  for (const std::string& argument : overrides) apply(parse_override(argument));
  refuse_repeats(overrides_);

  for (const Entry& entry : entries_) {
    if (is_constant(entry)) check_constant_name(entry, constants_);
  }
  refuse_unused_new_constants(std::span(entries_).subspan(written));
  std::vector<std::string> waiting;
  for (const Entry& entry : entries_) {
    if (is_constant(entry)) evaluate_constant(entry, waiting);
  }
}

void Deck::apply(Entry entry) {
  auto replaced = std::ranges::find(entries_, entry.key, &Entry::key);
  if (replaced == entries_.end()) {
    // As a key, even the name of a constant ignores case, unless the deck tells two apart by it.
    const auto same_letters = [key = lower_case(entry.key)](const Entry& old) { return lower_case(old.key) == key; };
    if (std::ranges::count_if(entries_, same_letters) == 1) replaced = std::ranges::find_if(entries_, same_letters);
  }
  if (replaced == entries_.end()) {
    entries_.push_back(entry);
  } else {
    entry.key = replaced->key;
    *replaced = entry;
  }
  overrides_.push_back(std::move(entry));
}

/// An override may bring a new constant for another to use. One that nothing uses is a slip, which would otherwise
/// turn a scan into so many copies of the same run.
void Deck::refuse_unused_new_constants(std::span<const Entry> added) const {
  for (const Entry& entry : added) {
    if (!is_constant(entry)) continue;
    const auto uses_it = [&](const Entry& user) {
      return std::ranges::count(names_in(user.value), constant_name(entry)) > 0;
    };
    if (std::ranges::any_of(entries_, uses_it)) continue;

    std::vector<std::string> others;
    for (const Entry& other : entries_) {
      if (is_constant(other) && &other != &entry) others.push_back(other.key);
    }
    entry.refuse("the deck neither defines nor uses this constant" + suggestion(entry.key, others));
  }
}

/// Constants may come in any order. `waiting` names those that need this one, outermost first.
void Deck::evaluate_constant(const Entry& entry, std::vector<std::string>& waiting) {
  const std::string name = constant_name(entry);
  if (constants_.contains(name) || profile_constants_.contains(name)) return;
  if (const auto first = std::ranges::find(waiting, name); first != waiting.end()) {
    entry.refuse(fmt::format("it depends on itself: {} -> {}", fmt::join(first, waiting.end(), " -> "), name));
  }

  waiting.push_back(name);
  for (const std::string& used : names_in(entry.value)) {
    if (constants_.contains(used)) continue;
    if (const Entry* needed = find(std::string(constants_section) + used)) evaluate_constant(*needed, waiting);
  }
  waiting.pop_back();
  if (Expression(entry, constants_, profile_constants_).uses_variables()) {
    profile_constants_.emplace(name, entry.value);
  } else {
    constants_.emplace(name, number(entry));
  }
}

bool Deck::is_profile_constant(const Entry& entry) const {
  return is_constant(entry) && profile_constants_.contains(constant_name(entry));
}

const Entry* Deck::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  return entry == entries_.end() ? nullptr : &*entry;
}

double Deck::number(const Entry& entry) const {
  Expression expression(entry, constants_, profile_constants_);
  if (expression.uses_variables()) {
    const std::string reason = "this is one number, so it cannot depend on x, y, z or t";
    for (const std::string& name : names_in(entry.value)) {
      if (!profile_constants_.contains(name)) continue;
      const Entry& constant = *find(std::string(constants_section) + name);
      entry.refuse(fmt::format("{}, as the constant {} = {} does ({})", reason, name, constant.value, constant.place));
    }
    entry.refuse(reason);
  }
  const double value = expression({});
  if (std::isnan(value)) entry.refuse("the result is not a number; look for 0/0, or a root or log of a negative value");
  if (std::isinf(value)) entry.refuse("the result is infinite; look for a division by zero or an overflow");
  return value;
}

std::int64_t Deck::integer(const Entry& entry) const {
  constexpr double largest_exact = 0x1p53;
  // Lets 0.3 / 0.1 be 3.
  constexpr double round_off = 8 * std::numeric_limits<double>::epsilon();

  const double value = number(entry);
  const double whole = std::round(value);
  if (std::abs(value) >= largest_exact) entry.refuse("a whole number must lie between -2^53 and 2^53");
  if (std::abs(value - whole) > round_off * std::abs(value)) {
    entry.refuse(fmt::format("expected a whole number, not {}; rint, floor and ceil make one", value));
  }
  return static_cast<std::int64_t>(whole);
}

std::string read_text(const std::filesystem::path& file) {
  std::optional<std::string> text = launch::read_file(file, max_deck_bytes);
  if (!text) throw InputError(fmt::format("cannot read the deck {}: {}", file.string(), std::strerror(errno)));
  return std::move(*text);
}

std::optional<Deck> try_read_deck(const std::string& file, std::span<const std::string> overrides) {
  if (std::error_code unreadable; !std::filesystem::is_regular_file(file, unreadable)) return std::nullopt;
  try {
    return Deck(file, read_text(file), overrides);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace rondo::deck
