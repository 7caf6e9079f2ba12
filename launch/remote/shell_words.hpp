#pragma once

#include <boost/algorithm/string/replace.hpp>

#include <span>
#include <string>

namespace rondo::launch {

/// The line that makes a shell run exactly these words. It suits csh too, if they hold no newline and no `!`.
inline std::string as_command_line(std::span<const std::string> words) {
  std::string line = "exec";
  for (const std::string& word : words) line += " '" + boost::replace_all_copy(word, "'", R"('\'')") + "'";
  return line;
}

}  // namespace rondo::launch
