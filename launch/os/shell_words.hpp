#pragma once

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cctype>
#include <cstring>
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

}  // namespace rondo::launch
