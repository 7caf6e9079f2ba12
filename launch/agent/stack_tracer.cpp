#include "launch/agent/stack_tracer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "launch/remote/helper_process.hpp"
#include "launch/report/stack_frame.hpp"

namespace rondo::launch {
namespace {

struct TracedFrame {
  std::string symbol;
  std::string file;
  int line = 0;
};

/// Reads "#3  0x55bc9f72cbef SYMBOL - MODULE", where the symbol may be missing.
TracedFrame parse_frame(const std::string& text) {
  const std::size_t address_end = std::min(text.find(' ', text.find("0x")), text.size());
  const std::size_t dash = std::min(text.find(" - ", address_end), text.size());
  return {dash > address_end ? text.substr(address_end + 1, dash - address_end - 1) : "",
          text.substr(std::min(dash + 3, text.size()))};
}

/// Reads the line below a frame: "    FILE:LINE:COLUMN".
void add_source(TracedFrame& frame, const std::string& text) {
  std::istringstream source(text);
  std::getline(source >> std::ws, frame.file, ':') >> frame.line;
}

}  // namespace

StackTracer::StackTracer(pid_t target) {
  // With DEBUGINFOD_URLS set, eu-stack would fetch the symbols of system libraries from the network.
  const std::array<std::string, 10> command = {
      "env",   "-u",        "DEBUGINFOD_URLS", "eu-stack", "-1",
      "--raw", "--inlines", "--source",        "--module", fmt::format("--pid={}", target)};
  pid_ = start_helper(command, output_.file.get(), output_.file.get());
}

std::vector<std::string> StackTracer::stack() const {
  std::vector<TracedFrame> frames;
  std::string error_line = "eu-stack said nothing";
  std::istringstream output(output_.text());
  for (std::string line; std::getline(output, line);) {
    if (line.starts_with('#')) {
      frames.push_back(parse_frame(line));
    } else if (line.starts_with(' ') && !frames.empty()) {
      add_source(frames.back(), line);
    } else if (!line.starts_with("TID")) {
      error_line = line;
    }
  }
  if (frames.empty())
    return {fmt::format("no stack trace, which needs elfutils and leave to use ptrace: {}", error_line)};

  std::vector<std::string> stack;
  for (const TracedFrame& frame : frames) {
    if (is_in_standard_library(frame.file)) continue;
    const std::string text = describe_frame(frame.symbol, frame.file, frame.line);
    // Frames inside comm are dropped, so that ranks that wait in the same call have equal stacks.
    text.starts_with("rondo::comm::") ? stack.clear() : stack.push_back(text);
    if (frame.symbol == "main") break;
  }
  std::ranges::reverse(stack);
  return stack;
}

}  // namespace rondo::launch
