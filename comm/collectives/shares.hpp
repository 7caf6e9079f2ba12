#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "comm/collectives/parts.hpp"
#include "comm/collectives/transfers.hpp"

namespace rondo::comm {

/// Cuts a buffer into a share for each host, in their order.
struct Shares {
  /// Returns the offset of a host's share, or the buffer's length for the host past the last.
  std::function<std::size_t(int host)> start;

  template <class Byte>
  std::span<Byte> of(std::span<Byte> buffer, int first_host, int end_host) const {
    return buffer.subspan(start(first_host), start(end_host) - start(first_host));
  }
  template <class Byte>
  std::span<Byte> of(std::span<Byte> buffer, int host) const {
    return of(buffer, host, host + 1);
  }
};

/// The parts of all ranks end to end, host by host. This is the program's own buffer if they lie so in it already.
template <class Byte>
class PartsByHost {
 public:
  /// `parts` is borrowed.
  PartsByHost(Collective& c, const Parts<Byte>& parts)
      : hierarchy_(c.hierarchy()), parts_(parts), whole_(parts.buffer()) {
    if (!parts.has_blocks() && hierarchy_.is_in_blocks()) return;
    std::vector<std::size_t> next(hierarchy_.hosts() + 1);
    for (int rank = 0; rank < c.size(); ++rank) next[hierarchy_.host_of(rank) + 1] += parts(rank)->size();
    std::partial_sum(next.begin(), next.end(), next.begin());
    offsets_.resize(c.size());
    for (int rank = 0; rank < c.size(); ++rank) {
      std::size_t& end = next[hierarchy_.host_of(rank)];
      offsets_[rank] = std::exchange(end, end + parts(rank)->size());
      const auto given = static_cast<std::size_t>(parts(rank)->data() - whole_.data());
      is_copy_ = is_copy_ || (!parts(rank)->empty() && given != offsets_[rank]);
    }
    if (is_copy_) copy_ = Scratch(c, next.back());
    whole_ = is_copy_ ? std::span<Byte>(copy_.bytes()) : whole_.first(next.back());
  }

  std::span<Byte> whole() const { return whole_; }
  std::span<Byte> part(int rank) const { return whole_.subspan(offset_of(rank), parts_(rank)->size()); }
  /// The result refers to this object.
  Shares shares() const {
    return {[this](int host) {
      return host == hierarchy_.hosts() ? whole_.size() : offset_of(hierarchy_.leader_of(host));
    }};
  }

  void copy_from_program() const {
    for (int rank = 0; is_copy_ && rank < parts_.end_rank(); ++rank) {
      move_bytes(*parts_(rank), copy_.bytes().data() + offsets_[rank]);
    }
  }
  void copy_to_program() const {
    for (int rank = 0; is_copy_ && rank < parts_.end_rank(); ++rank) move_bytes(part(rank), parts_(rank)->data());
  }

 private:
  std::size_t offset_of(int rank) const { return offsets_.empty() ? rank * parts_(rank)->size() : offsets_[rank]; }

  const Hierarchy& hierarchy_;
  const Parts<Byte>& parts_;
  std::span<Byte> whole_;
  /// Equal parts of hosts in blocks need no table.
  std::vector<std::size_t> offsets_;
  bool is_copy_ = false;
  Scratch copy_;
};

}  // namespace rondo::comm
