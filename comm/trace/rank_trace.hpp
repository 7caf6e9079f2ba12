#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "comm/protocol/signature.hpp"

namespace rondo::comm {

/// A time on a trace's clock, or a length of time.
using Nanoseconds = std::int64_t;

/// How much one rank may keep. The ranks of a job share a fixed amount, down to a few entries each.
struct TraceLimits {
  explicit TraceLimits(std::size_t job_processes);

  std::size_t processes;
  std::size_t spans;
  std::size_t messages;
  std::size_t bins;
  std::size_t peer_ranges;
};

/// A phase or a wait.
struct TraceSpan {
  enum class Kind : std::uint8_t { none, phase, wait };
  static constexpr std::int64_t no_step = INT64_MIN;
  static constexpr int unknown_peer = -1;

  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  std::int64_t step = no_step;
  /// The process that a wait was for, and the number of others that it may have been for as well.
  std::int32_t peer = unknown_peer;
  std::uint16_t other_peers = 0;
  /// The index of the name of the phase, or of the call that waited.
  std::uint8_t name = 0;
  Kind kind = Kind::none;
};

/// One end of a message: its start at the sender, or its arrival at the receiver.
struct TraceMessage {
  Nanoseconds time = 0;
  std::uint64_t bytes = 0;
  /// Counts the messages from this sender to this receiver, so both ends have the same number.
  std::uint32_t number = 0;
  std::int32_t peer = 0;
  std::int32_t tag = 0;
  CallKind call = CallKind::message;
  bool is_arrival = false;
};

/// What a rank sent to the processes from `first` to `last` in the whole run, and how long it waited for them.
struct PeerRange {
  int first = 0;
  int last = 0;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  Nanoseconds waited = 0;
};

/// All that is kept of one rank's run.
struct RankTrace {
  int rank = 0;
  std::string host = {};
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  /// The times may be off by this much, compared with those of the launcher's host.
  Nanoseconds clock_error = 0;
  std::vector<std::string> names = {};
  /// These are in the order in which they ended. Those that ended within the gap are lost, unless the gap is empty.
  std::vector<TraceSpan> spans = {};
  Nanoseconds gap_begin = 0;
  Nanoseconds gap_end = 0;
  std::vector<TraceMessage> messages = {};
  /// The time spent waiting in each of the equal parts of the run.
  Nanoseconds bin_width = 1;
  std::vector<Nanoseconds> waited_by_bin = {};
  std::vector<PeerRange> peers = {};
};

/// Drops the oldest events, widens the bins, and sums the least important peers in ranges. The totals stay the same.
void shrink_trace(RankTrace& trace, const TraceLimits& limits);

/// Cuts the description of a call down to its name, such as "allreduce" or "receive".
std::string_view name_of_call(std::string_view description);

}  // namespace rondo::comm
