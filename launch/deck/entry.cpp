#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include <rondo/error.hpp>

#include "launch/deck/deck.hpp"
#include "launch/deck/syntax.hpp"
#include "launch/deck/text.hpp"

namespace rondo::deck {
namespace {

/// The positions in `text` of those `separators` that lie outside brackets and quotes.
std::vector<std::size_t> find_outside_brackets(std::string_view text, std::string_view separators) {
  std::vector<std::size_t> positions;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); at = end_of_quotation(text, at) + 1) {
    const char c = text[at];
    if (depth == 0 && separators.find(c) != std::string_view::npos) positions.push_back(at);
    if (c == '(' || c == '[') ++depth;
    if (c == ')' || c == ']') --depth;
  }
  return positions;
}

bool is_in_brackets(std::string_view list) {
  const bool has_both =
      (list.starts_with('(') && list.ends_with(')')) || (list.starts_with('[') && list.ends_with(']'));
  return has_both && find_outside_brackets(list, "([").size() == 1;
}

/// Whether `list` reads as numbers with decimal commas between blanks. Cut at its commas, "0,5 -0,5 -1" would be three
/// valid expressions.
bool has_decimal_commas(std::string_view list) {
  const auto follows_digit = [&](std::size_t at) { return at > 0 && is_digit(list[at - 1]); };
  const auto joins_digits = [&](std::size_t comma) {
    return follows_digit(comma) && comma + 1 < list.size() && is_digit(list[comma + 1]);
  };
  const auto parts_numbers = [&](std::size_t blank) {
    std::string_view next = trim(list.substr(blank));
    if (next.starts_with('-') || next.starts_with('+')) next.remove_prefix(1);
    return follows_digit(blank) && !next.empty() && is_word(next.front());
  };
  return std::ranges::any_of(find_outside_brackets(list, ","), joins_digits) &&
         std::ranges::any_of(find_outside_brackets(list, " \t"), parts_numbers);
}

/// An item with a leading zero, as in 2,500,000, is more likely the digits after a thousands separator or a decimal
/// comma.
void refuse_split_number(const Entry& list, std::span<const Entry> items, bool by_commas) {
  const auto splits_number = [&](const Entry& before, const Entry& after) {
    const std::ptrdiff_t digits = std::ranges::find_if_not(after.value, is_digit) - after.value.begin();
    return is_digit(before.value.back()) && after.value.front() == '0' && (by_commas ? digits > 1 : digits == 3);
  };
  const auto before = std::ranges::adjacent_find(items, splits_number);
  if (before == items.end()) return;

  std::vector<std::string_view> values;
  bool is_grouped = true;
  for (const Entry& item : items) {
    is_grouped = is_grouped && (values.empty() || item.value.find_first_not_of("0123456789") == 3 ||
                                (item.value.size() == 3 && std::ranges::all_of(item.value, is_digit)));
    values.push_back(item.value);
  }
  const std::string other =
      is_grouped
          ? fmt::format("the one number {}, with thousands separators", fmt::join(values, ""))
          : fmt::format("a shorter one, in which {}{}{} is one number with a thousands separator or a decimal comma",
                        before[0].value, by_commas ? ',' : ' ', before[1].value);
  list.refuse(fmt::format(
      "this may be the list ({}) or {}; write each item without leading zeros or separators, and decimals with a point",
      fmt::join(values, ", "), other));
}

}  // namespace

void Entry::refuse(std::string_view reason) const {
  throw InputError(fmt::format("{}: {} = {}: {}", place, key, value, reason));
}

void Entry::refuse_key(std::span<const std::string> valid_keys) const {
  throw InputError(fmt::format("{}: unknown key {}{}", place, key,
                               suggestion(key, valid_keys, "; the nearest valid one is ", "; --help lists the keys")));
}

std::vector<Entry> Entry::items() const {
  std::string_view list = trim(value);
  if (is_in_brackets(list)) list = list.substr(1, list.size() - 2);
  if (has_decimal_commas(list)) refuse("this looks like a decimal comma; write decimals with a point, as in 0.5");

  std::vector<std::size_t> ends = find_outside_brackets(list, ",");
  const bool by_commas = !ends.empty();
  if (!by_commas) ends = find_outside_brackets(list, " \t");
  ends.push_back(list.size());

  std::vector<Entry> items;
  std::size_t start = 0;
  for (const std::size_t end : ends) {
    const std::string_view item = unquote(list.substr(start, end - start));
    start = end + 1;
    if (item.empty() && by_commas) refuse(fmt::format("item {} of the list is empty", items.size() + 1));
    if (!item.empty())
      items.push_back({fmt::format("{} (item {})", key, items.size() + 1), std::string(item), place, is_stored});
  }
  if (!is_stored) refuse_split_number(*this, items, by_commas);
  return items;
}

bool Entry::boolean() const {
  constexpr std::array<std::string_view, 8> no_then_yes{"false", "true", "no", "yes", "off", "on", "0", "1"};
  const auto* const word = std::ranges::find(no_then_yes, lower_case(trim(value)));
  if (word == no_then_yes.end()) refuse("expected true or false");
  return (word - no_then_yes.begin()) % 2 == 1;
}

std::size_t Entry::keyword(std::span<const std::string> keywords) const {
  const auto word = std::ranges::find(keywords, lower_case(trim(value)), lower_case);
  if (word == keywords.end()) {
    refuse(fmt::format("expected one of {}{}", fmt::join(keywords, ", "), suggestion(value, keywords)));
  }
  return word - keywords.begin();
}

}  // namespace rondo::deck
