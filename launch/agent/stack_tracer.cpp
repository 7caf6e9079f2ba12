#include "launch/agent/stack_tracer.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <fstream>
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

/// From "#3  0x55bc9f72cbef SYMBOL - MODULE", where the symbol may be missing.
TracedFrame parse_frame(const std::string& text) {
  const std::size_t address_end = std::min(text.find(' ', text.find("0x")), text.size());
  const std::size_t dash = std::min(text.find(" - ", address_end), text.size());
  return {dash > address_end ? text.substr(address_end + 1, dash - address_end - 1) : "",
          text.substr(std::min(dash + 3, text.size()))};
}

/// From the line below a frame: "    FILE:LINE:COLUMN".
void add_source(TracedFrame& frame, const std::string& text) {
  std::istringstream source(text);
  std::getline(source >> std::ws, frame.file, ':') >> frame.line;
}

pid_t start_tracer(pid_t target, const Descriptor& output) {
  // With the variable set, it would fetch the symbols of system libraries from the network.
  const std::array<std::string, 10> command = {
      "env",   "-u",        "DEBUGINFOD_URLS", "eu-stack", "-1",
      "--raw", "--inlines", "--source",        "--module", fmt::format("--pid={}", target)};
  return start_helper(command, output.get(), output.get());
}

}  // namespace

StackTracer::StackTracer(pid_t target)
    : output_(checked(memfd_create("stack", MFD_CLOEXEC), "make room for a stack trace")),
      pid_(start_tracer(target, output_)) {}

std::vector<std::string> StackTracer::stack() const {
  std::vector<TracedFrame> frames;
  std::string complaint = "eu-stack said nothing";
  std::ifstream output(fmt::format("/proc/self/fd/{}", output_.get()));
  for (std::string line; std::getline(output, line);) {
    if (line.starts_with('#')) {
      frames.push_back(parse_frame(line));
    } else if (line.starts_with(' ') && !frames.empty()) {
      add_source(frames.back(), line);
    } else if (!line.starts_with("TID")) {
      complaint = line;
    }
  }
  if (frames.empty())
    return {fmt::format("no stack trace, which needs elfutils and leave to use ptrace: {}", complaint)};

  std::vector<std::string> stack;
  for (const TracedFrame& frame : frames) {
    if (is_in_standard_library(frame.file)) continue;
    const std::string text = describe_frame(frame.symbol, frame.file, frame.line);
    // Where exactly a rank is inside a wait would only keep it from folding with the others.
    text.starts_with("rondo::comm::") ? stack.clear() : stack.push_back(text);
    if (frame.symbol == "main") break;
  }
  std::ranges::reverse(stack);
  return stack;
}

}  // namespace rondo::launch
