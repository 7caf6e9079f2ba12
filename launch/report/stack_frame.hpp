#pragma once

#include <string>
#include <string_view>

namespace rondo::launch {

/// As in "deposit (pic.cpp:58)". `symbol` is as the linker spells it. If `line` is 0, `file` is a library or program.
std::string describe_frame(std::string_view symbol, std::string_view file, int line);

/// The compiler names its copies and parts of a function as in "main.cold".
inline std::string_view without_clone_suffix(std::string_view symbol) { return symbol.substr(0, symbol.find('.')); }

/// Frames of the standard library tell a user nothing, unless they are the innermost.
inline bool is_in_standard_library(std::string_view file) { return file.find("/c++/") != std::string_view::npos; }

}  // namespace rondo::launch
