#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <vector>

#include "comm/memory/node_memory.hpp"
#include "comm/protocol/signature.hpp"

namespace rondo::comm {

class ShmTransport;

/// Shared memory through which the ranks that a communicator has on one host take part in collectives, with no
/// messages.
///
/// They work in rounds: each writes its `next_data`, publishes it, waits until the round is `complete`, and reads the
/// others'. Rounds alternate between two sets of slots. A rank publishes only after it has finished reading the round
/// before, so once a round is complete, the other set is free for the next data.
///
/// A slot's `round` publishes its data, and the end of its owner's reading. Release and acquire would do for that, but
/// not for waking: see `publish`.
class CollectiveBuffer {
 public:
  /// A rank can publish at most this many bytes in one round.
  static constexpr std::size_t capacity = 64 << 10;

  static std::size_t bytes_for(std::size_t ranks);

  /// Each member joins once. The last to leave releases the segment.
  CollectiveBuffer(ShmTransport& transport, Segment segment, std::vector<ProcessId> members, int rank);
  ~CollectiveBuffer();

  /// Returns where to write the `bytes` of the next round.
  std::byte* next_data(std::size_t bytes) const { return place(round_ + 1, rank_, bytes); }
  /// A rank that alone has data for the next round may use the room of all, from that of rank 0 on.
  std::byte* next_data_of_all() const { return place(round_ + 1, 0, capacity); }
  void publish(Signature signature);

  bool complete() {
    while (seen_ < members_.size() && slot(round_, seen_).round.load() == round_) ++seen_;
    return seen_ == members_.size();
  }

  /// Returns the members that have not published this round.
  std::vector<ProcessId> missing_members() const;

  /// Asks whoever completes the round to wake this rank. Call it after announcing sleep, and check again after it.
  void ask_to_be_woken() { head_->has_sleepers = true; }

  Signature signature_of(int rank) const { return slot(round_, rank).signature; }
  const std::byte* data_of(int rank, std::size_t bytes) const { return place(round_, rank, bytes); }

 private:
  struct alignas(2 * cache_line) Head {
    std::atomic<bool> has_sleepers;
    std::atomic<std::size_t> detached;
  };

  /// Short data shares a cache line with the mark that says it is there.
  struct alignas(2 * cache_line) Slot {
    std::atomic<std::uint64_t> round;
    Signature signature;
    std::array<std::byte, cache_line - 16> short_data;
  };

  // The segment holds the head, then every slot, then `capacity` bytes for each slot.
  Slot* slots() const { return reinterpret_cast<Slot*>(head_.get() + 1); }
  std::size_t index(std::uint64_t round, std::size_t rank) const { return round % 2 * members_.size() + rank; }
  Slot& slot(std::uint64_t round, std::size_t rank) const { return slots()[index(round, rank)]; }

  std::byte* place(std::uint64_t round, std::size_t rank, std::size_t bytes) const {
    if (bytes <= sizeof(Slot::short_data)) return slot(round, rank).short_data.data();
    return reinterpret_cast<std::byte*>(slots() + 2 * members_.size()) + index(round, rank) * capacity;
  }

  ShmTransport& transport_;
  Segment segment_;
  Mapping<Head> head_;
  std::vector<ProcessId> members_;
  int rank_;
  std::uint64_t round_ = 0;
  /// The ranks below this one are known to have published `round_`.
  std::size_t seen_ = 0;
};

}  // namespace rondo::comm
