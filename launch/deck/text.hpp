#pragma once

#include <string>
#include <string_view>

// Decks are UTF-8, and their syntax is ASCII. Unlike those of <cctype>, these functions do not depend on the locale.

namespace rondo::deck {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_quote(char c) { return c == '"' || c == '\''; }
constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
/// A letter, digit or underscore.
constexpr bool is_word(char c) { return is_digit(c) || is_upper(c) || (c >= 'a' && c <= 'z') || c == '_'; }

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (is_upper(c)) c += 'a' - 'A';
  }
  return lower;
}

inline void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string replaced;
  std::size_t start = 0;
  for (std::size_t found = 0; (found = text.find(from, start)) != std::string::npos; start = found + from.size()) {
    replaced.append(text, start, found - start).append(to);
  }
  text = replaced.append(text, start);
}

}  // namespace rondo::deck
