#include "launch/rank_status.hpp"

#include <boost/core/demangle.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <span>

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

std::string describe_frame(const StackFrame& frame) {
  std::string text = fmt::format("\n  at {} ({}", short_function_name(frame.function.view()), frame.file.view());
  text += frame.line > 0 ? fmt::format(":{})", frame.line) : ")";
  if (frame.repeats > 0) text += fmt::format(" and {} more calls from there", frame.repeats);
  return text;
}

}  // namespace

Failure Culprit::blame(int exit_status, std::string_view what, std::string_view detail) const {
  std::string report = fmt::format("rank {} on {} (pid {}) {}", rank, host, pid, what);
  if (status.has_step) report += fmt::format(" in step {}", status.step.load());
  if (const std::string_view phase = status.phase.view(); !phase.empty()) {
    report += fmt::format("{} during \"{}\"", status.has_step ? "," : "", phase);
  }
  if (!detail.empty()) report += fmt::format(": {}", detail);
  return {exit_status, report, rank};
}

Failure Culprit::died_of(int signal) const {
  const std::string what =
      fmt::format("died of {}{}", signal_name(signal), status.stack_overflow ? " (stack overflow)" : "");
  Failure failure = blame(exit_status::of_signal(signal), what);
  for (const StackFrame& frame : std::span(status.frames).first(std::min(status.depth.load(), status.frames.size()))) {
    failure.report += describe_frame(frame);
  }
  return failure;
}

}  // namespace rondo::launch
