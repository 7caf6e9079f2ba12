#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "comm/memory/node_memory.hpp"
#include "comm/transport/transport.hpp"
#include "comm/wait/waiter.hpp"

namespace rondo::comm {

/// The one queue through which a process receives from all others on its node: lock-free, with many writers and one
/// reader, in shared memory that starts as zeros.
///
/// Positions count slots and never wrap. A writer claims slots by moving `tail_`, fills them, and then stamps the
/// first. The reader watches only that stamp, so a short frame costs it one cache line. `head_` trails the reader by
/// less than a quarter of the ring, which keeps its line in the writers' caches.
///
/// Nothing here leans on x86's ordering of memory. Accesses that name no order are sequentially consistent.
/// - A frame: the stamp is released after the bytes are written, and acquired before they are read.
/// - Its slots: `head_` is stored after they were read, and loaded before they are written again.
/// - Sleep: the flag and the claim are changes to one word, so whichever comes second sees the first.
/// - Room: the writer sets its bit and then loads `head_`; the reader stores `head_` and then loads the bits. A store
///   may pass a later load under any weaker order, and each side would then miss the other.
class Inbox {
 public:
  /// The owner writes this before it first sends or sleeps, and only those who have seen it do either read it.
  struct Owner {
    pid_t pid;
    WakeAddress wake_address;
    /// Where the owner keeps a copy of this record in its private memory.
    std::uint64_t copy_address;

    bool operator==(const Owner&) const = default;
  };

  enum class PushResult { no_room, done, owner_asleep };

  alignas(cache_line) Owner owner;

  // These calls are for the writers.

  PushResult try_push(const Header& header, ConstBytes payload) {
    const std::uint64_t count = slots_for(payload.size());
    // A stale tail only makes the exchange fail.
    std::uint64_t tail = tail_.load(std::memory_order_relaxed);
    do {
      if (!fits(tail, count)) return PushResult::no_room;
    } while (!tail_.compare_exchange_weak(tail, (tail & ~asleep) + count));

    const std::uint64_t position = tail & ~asleep;
    Slot& slot = slots_[position % slot_count];
    move_bytes(payload, payload_at(position, payload.size()));
    slot.header = header;
    slot.stamp.store(lap_of(position) << 32 | payload.size(), std::memory_order_release);
    // The next exchange waits for these stores, so a stream of frames is as fast as its slots come into this cache.
    prefetch_for_writing(&slots_[(position + count + slots_fetched_ahead) % slot_count]);
    return (tail & asleep) != 0 ? PushResult::owner_asleep : PushResult::done;
  }

  /// Another writer may take the room before this one does.
  bool has_room_for(std::size_t bytes) const { return fits(tail_.load(), slots_for(bytes)); }

  /// Asks to be named at the reader's next `make_room`. Room may have come meanwhile, so push again before sleeping.
  void ask_for_room(int writer) {
    std::atomic<std::uint64_t>& word = wanting_room_[writer / 64];
    const std::uint64_t bit = std::uint64_t{1} << (writer % 64);
    if ((word.load() & bit) == 0) word.fetch_or(bit);
  }

  /// Lowers the owner's flag, and tells whether it was up: the caller must then wake the owner.
  /// If the caller has changed what the owner waits for, and the owner looks at that after raising its flag, both with
  /// sequential consistency, then either the owner sees the change or the caller sees the flag.
  bool clear_sleep_flag() { return (tail_.load() & asleep) != 0 && (tail_.fetch_and(~asleep) & asleep) != 0; }

  /// The owner withdraws an invitation with this call, and the invited sender takes it up. Only one succeeds.
  bool close_invitation(Handle handle) { return invitation_.compare_exchange_strong(handle, Handle{}); }
  /// Counts the puts into the owner's memory that are under way. A put counts itself before it checks `grants_access`.
  std::atomic<int>& active_puts() { return active_puts_; }
  /// A get checks this after its copy, since the owner may have reused the buffer meanwhile. It is a read-modify-write
  /// so that the loads of the copy cannot follow it.
  bool grants_access() { return access_granted_.fetch_add(0) != 0; }

  // These calls are for the reader.

  /// The owner revokes access before the buffer of an unfinished send or receive is reused. The inbox of a process
  /// that has ended reads as zeros, and so grants none.
  void set_access(bool is_granted) { access_granted_ = is_granted ? 1 : 0; }

  /// The owner has one invitation open at a time. The frame that announces it also publishes it.
  void open_invitation(Handle handle) { invitation_.store(handle, std::memory_order_relaxed); }

  bool try_pop(FrameSink& sink) {
    const Slot& slot = slots_[read_ % slot_count];
    const std::uint64_t stamp = slot.stamp.load(std::memory_order_acquire);
    if (stamp >> 32 != lap_of(read_)) return false;
    const std::size_t bytes = static_cast<std::uint32_t>(stamp);
    const std::uint64_t position = std::exchange(read_, read_ + slots_for(bytes));
    sink.deliver(slot.header, {payload_at(position, bytes), bytes});
    return true;
  }

  /// Call it only while frames stream in, since it would otherwise take the line from the writer that is to fill it.
  void prefetch_stream() const { __builtin_prefetch(&slots_[(read_ + slots_fetched_ahead) % slot_count]); }

  bool is_empty() const { return (tail_.load() & ~asleep) == read_; }
  /// Only the reader writes `head_`.
  bool should_make_room() const { return read_ - head_.load(std::memory_order_relaxed) >= slot_count / 4; }

  /// Hands the slots that were read back to the writers, and names each writer that asked.
  template <class Notify>
  void make_room(Notify notify) {
    head_.store(read_);
    for (std::size_t i = 0; i < wanting_room_.size(); ++i) {
      if (wanting_room_[i].load() == 0) continue;
      for (std::uint64_t bits = wanting_room_[i].exchange(0); bits != 0; bits &= bits - 1) {
        notify(static_cast<int>(64 * i) + std::countr_zero(bits));
      }
    }
  }

  /// Fails unless the inbox is empty. The flag shares a word with the tail, so the next writer cannot miss it.
  bool try_raise_sleep_flag() {
    std::uint64_t empty = read_;
    return tail_.compare_exchange_strong(empty, read_ | asleep);
  }

 private:
  static constexpr std::uint64_t asleep = std::uint64_t{1} << 63;
  static constexpr std::size_t slot_count = 1024;
  static constexpr std::size_t slots_fetched_ahead = 4;
  /// Each slot stands for this much of `cells_`.
  static constexpr std::size_t cell_bytes = 256;
  static_assert(Transport::max_payload <= slot_count * cell_bytes / 4 * 3, "a drained inbox must fit any frame");

  struct alignas(cache_line) Slot {
    /// The high half holds the lap of the ring, and the low half the payload's length.
    std::atomic<std::uint64_t> stamp;
    Header header;
    std::array<std::byte, cache_line - sizeof(stamp) - sizeof(Header)> short_payload;
  };
  static_assert(sizeof(Slot) == cache_line && std::atomic<std::uint64_t>::is_always_lock_free);

  static std::uint64_t lap_of(std::uint64_t position) { return static_cast<std::uint32_t>(position / slot_count + 1); }
  static std::uint64_t slots_for(std::size_t bytes) { return bytes == 0 ? 1 : (bytes + cell_bytes - 1) / cell_bytes; }

  bool fits(std::uint64_t tail, std::uint64_t slots) const {
    return (tail & ~asleep) + slots <= head_.load() + slot_count;
  }

  std::byte* payload_at(std::uint64_t position, std::size_t bytes) {
    const std::size_t index = position % slot_count;
    return bytes <= sizeof(Slot::short_payload) ? slots_[index].short_payload.data() : &cells_[index * cell_bytes];
  }

  // Cores fetch lines in pairs, so what different processes write lies two lines apart.
  alignas(2 * cache_line) std::atomic<std::uint64_t> tail_;
  alignas(2 * cache_line) std::atomic<std::uint64_t> head_;
  alignas(2 * cache_line) std::uint64_t read_;
  alignas(2 * cache_line) std::atomic<Handle> invitation_;
  alignas(2 * cache_line) std::atomic<int> access_granted_;
  std::atomic<int> active_puts_;
  alignas(2 * cache_line) std::array<std::atomic<std::uint64_t>, max_processes_per_node / 64> wanting_room_;
  std::array<Slot, slot_count> slots_;
  /// A payload that starts near the end runs on past it instead of wrapping.
  std::array<std::byte, slot_count * cell_bytes + Transport::max_payload> cells_;
};

static_assert(sizeof(Inbox) <= sizeof(ProcessSegment::inbox));

}  // namespace rondo::comm
