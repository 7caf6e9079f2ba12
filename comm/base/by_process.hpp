#pragma once

#include <utility>
#include <vector>

#include "comm/base/process_id.hpp"

namespace rondo::comm {

/// Holds a value for each process that has been looked up, so it grows with a rank's peers and not with the job.
/// Looking up a new one invalidates references.
///
/// It is a hash table whose first probe is the low bits of the id. The ranks of a node seldom collide there, so a short
/// message pays no more than it would for an array.
template <class T>
class ByProcess {
 public:
  T& operator[](ProcessId process) {
    Slot& slot = slots_[index_of(process) & mask_];
    if (slot.process == process) [[likely]]
      return slot.value;
    return find_or_add(process);
  }

  /// Unlike a look-up, this adds nothing.
  bool contains(ProcessId process) {
    return slots_[index_of(process) & mask_].process == process || probe(process).process == process;
  }

  /// Calls `visit(process, value)` for each, in no particular order.
  template <class Visit>
  void for_each(Visit visit) {
    for (Slot& slot : slots_) {
      if (slot.process != vacant) visit(slot.process, slot.value);
    }
  }

 private:
  static constexpr ProcessId vacant{~std::uint32_t{0}};

  struct Slot {
    ProcessId process = vacant;
    T value = {};
  };

  /// Returns the slot of the process, or else the vacant one that it would take.
  [[gnu::noinline]] Slot& probe(ProcessId process) {
    // The partners in a collective lie powers of two apart, and so share their low bits. An odd step visits every slot.
    const std::size_t step = (index_of(process) * 0x9e37'79b9'7f4a'7c15 >> 32) | 1;
    std::size_t at = index_of(process) & mask_;
    while (slots_[at].process != process && slots_[at].process != vacant) at = (at + step) & mask_;
    return slots_[at];
  }

  [[gnu::noinline]] T& find_or_add(ProcessId process) {
    if (Slot& slot = probe(process); slot.process == process) return slot.value;
    if (4 * ++count_ > 3 * slots_.size()) {
      mask_ = 2 * mask_ + 1;
      for (Slot& slot : std::exchange(slots_, std::vector<Slot>(mask_ + 1))) {
        if (slot.process != vacant) probe(slot.process) = std::move(slot);
      }
    }
    Slot& slot = probe(process);
    slot.process = process;
    return slot.value;
  }

  std::size_t mask_ = 7;
  std::vector<Slot> slots_ = std::vector<Slot>(mask_ + 1);
  std::size_t count_ = 0;
};

}  // namespace rondo::comm
