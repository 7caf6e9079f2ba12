#include "launch/report/stack_frame.hpp"

#include <boost/core/demangle.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace rondo::launch {
namespace {

/// Drops parameters and template arguments, which in Kokkos run to pages. File and line tell overloads apart.
std::string short_function_name(std::string_view symbol) {
  // A plain C name such as "f" would be demangled as a type.
  const std::string full =
      symbol.starts_with("_Z") ? boost::core::demangle(std::string(symbol).c_str()) : std::string(symbol);
  std::string name;
  int depth = 0;
  for (std::string_view rest = full; !rest.empty();) {
    std::size_t length = 1;
    if (depth == 0 && rest.starts_with("operator")) {
      length = rest.starts_with("operator()") ? 10 : std::min(rest.find_first_not_of("<>=-", 8), rest.size());
      name += rest.substr(0, length);
    } else if (rest[0] == '<' || rest[0] == '(') {
      ++depth;
    } else if (rest[0] == '>' || rest[0] == ')') {
      depth = std::max(0, depth - 1);
    } else if (depth == 0) {
      name += rest[0];
    }
    rest.remove_prefix(length);
  }
  // "(anonymous namespace)" has left a gap.
  for (std::size_t gap = 0; (gap = name.find("::::")) != std::string::npos;) name.erase(gap, 2);
  return name.starts_with("::") ? name.substr(2) : name.empty() ? "??" : name;
}

}  // namespace

std::string describe_frame(std::string_view symbol, std::string_view file, int line) {
  return fmt::format("{} ({}{})", short_function_name(without_clone_suffix(symbol)), file,
                     line > 0 ? fmt::format(":{}", line) : "");
}

}  // namespace rondo::launch
