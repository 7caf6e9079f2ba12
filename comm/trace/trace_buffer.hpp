#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>

#include "comm/base/process_id.hpp"
#include "comm/trace/rank_trace.hpp"

namespace rondo::comm {

/// A rank's trace while it is being recorded, in borrowed memory of a fixed size that starts as zeros.
///
/// All state is in that memory, so another process can close and read it after the rank has died in any way. The reader
/// trusts no index that it finds there. Of spans and of messages, the first quarter of the room keeps the first ones,
/// and the rest is a ring of the latest. The totals cover the whole run.
class TraceBuffer {
 public:
  struct PeerTotals {
    std::uint64_t messages_sent;
    std::uint64_t bytes_sent;
    std::uint64_t messages_arrived;
    Nanoseconds waited;
  };

  static std::size_t bytes_for(const TraceLimits& limits);
  TraceBuffer(std::byte* memory, const TraceLimits& limits);

  void open(Nanoseconds now);
  /// Ends the phase and the wait that are under way. The first call gives the run's end.
  void close(Nanoseconds now);
  /// The rank and the host are left for the caller to fill in.
  RankTrace read() const;

  /// Returns the index of the name, which is 0 for an empty one.
  std::uint8_t index_of_name(std::string_view name);
  /// The processes for which there is no room share the last entry, which is not read.
  PeerTotals& totals_of(ProcessId peer) { return peers_[std::min(index_of(peer), peers_.size() - 1)]; }
  void add(const TraceMessage& message);

  /// Both end the span of the phase, and begin another.
  void set_phase(std::uint8_t name, Nanoseconds now);
  void set_step(std::int64_t step, Nanoseconds now);

  /// The caller fills in the wait's peer and end. It is only added to the trace later, while the rank has time to
  /// spare.
  TraceSpan& begin_wait(Nanoseconds begin);
  /// Counts time of waiting that has no event.
  void add_waiting(Nanoseconds begin, Nanoseconds end);

 private:
  struct Head;

  void end_phase(Nanoseconds now);
  void add_ended_wait();
  Nanoseconds bin_width() const;

  Head* head_;
  std::span<TraceSpan> spans_;
  std::span<TraceMessage> messages_;
  std::span<PeerTotals> peers_;
};

}  // namespace rondo::comm
