#include "launch/protocol/shared_rank_status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "launch/report/stack_frame.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {
namespace {

std::string explain_illegal_instruction() {
  const std::optional<std::string> model = topology::cpu_model();
  return fmt::format(
      "an illegal instruction. If this node's processor{} is older than the one that the program was built for, "
      "rebuild it with -DRONDO_ARCH= and no -march of your own",
      model ? fmt::format(" ({})", *model) : "");
}

}  // namespace

std::string describe_place(std::optional<std::int64_t> step, std::string_view phase) {
  const std::string in_step = step ? fmt::format(" in step {}", *step) : "";
  return phase.empty() ? in_step : fmt::format("{}{} during \"{}\"", in_step, step ? "," : "", phase);
}

Failure FailedRank::blame(int exit_status, std::string_view what, std::string_view detail) const {
  std::string report = fmt::format("rank {} on {} (pid {}) {}{}", rank, host, pid, what,
                                   describe_place(status.current_step(), status.phase.view()));
  if (!detail.empty()) report += fmt::format(": {}", detail);
  return {exit_status, report, rank};
}

Failure FailedRank::died_of(int signal) const {
  const std::string what =
      fmt::format("died of {}{}", signal_name(signal), status.stack_overflow ? " (stack overflow)" : "");
  const std::string detail =
      signal == SIGILL ? explain_illegal_instruction() : std::string(status.fatal_exception.view());
  Failure failure = blame(exit_status::of_signal(signal), what, detail);
  for (const StackFrame& frame : std::span(status.frames).first(std::min(status.depth.load(), status.frames.size()))) {
    const std::string offset = frame.line > 0 ? "" : fmt::format("+{:#x}", frame.offset);
    failure.report +=
        "\n  at " + describe_frame(frame.function.view(), std::string(frame.file.view()) + offset, frame.line);
    if (frame.repeats > 0) failure.report += fmt::format(" and {} more calls from there", frame.repeats);
  }
  return failure;
}

}  // namespace rondo::launch
