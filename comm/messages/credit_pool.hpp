#pragma once

#include <algorithm>
#include <list>
#include <optional>

#include "comm/base/settings.hpp"
#include "comm/messages/matcher.hpp"

namespace rondo::comm {

inline constexpr std::size_t bytes_per_credit = 64;

/// An empty message costs something too, since the receiver has to keep its envelope.
inline std::int32_t credits_for(std::size_t bytes) {
  return static_cast<std::int32_t>((sizeof(UnexpectedMessage) + bytes) / bytes_per_credit + 1);
}

/// The part of a receiver's room for unmatched messages that is not shared out in advance. It goes in equal grants to
/// the peers that talk, and to single messages that came without credit.
class CreditPool {
 public:
  static constexpr std::int32_t most_grants_to_one_peer = 4;

  explicit CreditPool(std::size_t bytes)
      : free_(static_cast<std::int64_t>(bytes / bytes_per_credit)),
        reserve_(free_ / 4),
        grant_(static_cast<std::int32_t>(std::min<std::int64_t>(free_ / 8, max_eager_bytes / bytes_per_credit))) {}

  /// The credits of one grant. They are the same in every process of a job.
  std::int32_t grant() const { return grant_; }

  bool try_take(std::int32_t credits) {
    if (credits > free_) return false;
    free_ -= credits;
    return true;
  }
  void put_back(std::int32_t credits) { free_ += credits; }

  bool try_grant(ProcessId peer) {
    if (grant_ == 0 || free_ - grant_ < reserve_) return false;
    free_ -= grant_;
    holders_.push_back(peer);
    return true;
  }

  /// Notes that a peer has gone without any grant. Now and then this returns the holder of the oldest grant, who is to
  /// be asked for it. More peers may talk than there are grants, and asking each time would then only add frames.
  std::optional<ProcessId> note_refusal() {
    if (holders_.empty() || ++refusals_ % refusals_per_recall != 0) return std::nullopt;
    const ProcessId oldest = holders_.front();
    holders_.pop_front();
    return oldest;
  }
  /// Call it when that holder still uses the grant.
  void note_kept(ProcessId holder) { holders_.push_back(holder); }

 private:
  static constexpr std::uint32_t refusals_per_recall = 8;

  std::int64_t free_;
  /// Grants leave this much to single messages.
  std::int64_t reserve_;
  std::int32_t grant_;
  /// Each grant that has not been recalled has an entry, the oldest first.
  std::list<ProcessId> holders_;
  std::uint32_t refusals_ = 0;
};

}  // namespace rondo::comm
