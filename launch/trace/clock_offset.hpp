#pragma once

#include <algorithm>
#include <cmath>

#include "launch/protocol/trace_clock.hpp"

namespace rondo::launch {

/// How far the launcher's clock is ahead of this host's, as found by asking the launcher for its time.
struct ClockOffset {
  static ClockOffset of_round_trip(comm::Nanoseconds asked, comm::Nanoseconds answer, comm::Nanoseconds answered) {
    const comm::Nanoseconds half = (answered - asked) / 2;
    return {asked + half, answer - (asked + half), half};
  }

  /// The host's time at which it was measured.
  comm::Nanoseconds at = 0;
  comm::Nanoseconds offset = 0;
  comm::Nanoseconds error = 0;
};

/// Moves a trace to the launcher's clock. Clocks drift, so the offset changes evenly from the first to the last.
inline void align_trace(comm::RankTrace& trace, const ClockOffset& first, const ClockOffset& last) {
  const double drift = static_cast<double>(last.offset - first.offset) / std::max<double>(last.at - first.at, 1);
  const auto align = [&](comm::Nanoseconds& time) {
    time += first.offset + std::llround(drift * (std::clamp(time, first.at, last.at) - first.at));
  };
  for (comm::Nanoseconds* time : {&trace.begin, &trace.end, &trace.gap_begin, &trace.gap_end}) align(*time);
  for (comm::TraceSpan& span : trace.spans) {
    align(span.begin);
    align(span.end);
  }
  for (comm::TraceMessage& message : trace.messages) align(message.time);
  trace.clock_error = std::max(first.error, last.error);
}

}  // namespace rondo::launch
