#include "app_api/tables/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "launch/deck/text.hpp"

namespace rondo::table {
namespace {

std::optional<double> read_plain_number(std::string_view text) {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || stop != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

/// Whether `digits` are one to three without a leading zero, and then groups of three, each after a `separator`.
bool groups_thousands(std::string_view digits, char separator) {
  if (digits.size() % 4 == 0 || digits.front() == '0') return false;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if ((digits.size() - i) % 4 == 0 ? digits[i] != separator : !deck::is_digit(digits[i])) return false;
  }
  return true;
}

}  // namespace

std::optional<double> read_number(std::string_view cell, char decimal_mark) {
  if (const std::optional<double> plain = decimal_mark == '.' ? read_plain_number(cell) : std::nullopt) return plain;

  std::string text(cell);
  deck::replace_all(text, "\u2212", "-");
  deck::replace_all(text, "\u2019", "'");
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const std::size_t group = text.find_first_of(decimal_mark == '.' ? ", '" : ". '");
  if (group != std::string::npos) {
    const char separator = text[group];
    const std::size_t mark = std::min(text.find(decimal_mark), text.size());
    const bool is_last = text.find_first_not_of("0123456789", mark + 1) == std::string::npos;
    if (!is_last || !groups_thousands(std::string_view(text).substr(sign, mark - sign), separator)) return std::nullopt;
    std::erase(text, separator);
  }
  std::ranges::replace(text, decimal_mark, '.');
  std::ranges::replace_if(text, [](char c) { return c == 'd' || c == 'D'; }, 'e');
  return read_plain_number(text);
}

}  // namespace rondo::table
