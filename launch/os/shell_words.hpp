#pragma once

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <span>
#include <string>

namespace rondo::launch {

inline std::string in_quotes(const std::string& word) {
  return "'" + boost::replace_all_copy(word, "'", R"('\'')") + "'";
}

/// Quotes the word only if a shell would misread it otherwise.
inline std::string quoted_if_needed(const std::string& word) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("_-+=.,:/@", c) != nullptr; };
  return !word.empty() && std::ranges::all_of(word, is_plain) ? word : in_quotes(word);
}

/// The line that makes a shell run exactly these words. It suits csh too, if they hold no newline and no `!`.
inline std::string as_command_line(std::span<const std::string> words) {
  std::string line = "exec";
  for (const std::string& word : words) line += ' ' + in_quotes(word);
  return line;
}

}  // namespace rondo::launch
