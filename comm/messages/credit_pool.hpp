#pragma once

#include <algorithm>
#include <list>
#include <optional>
#include <utility>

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
    grants_.push_back({peer});
    return true;
  }

  struct Grant {
    ProcessId holder;
    /// It is set from a recall until its answer.
    bool is_recalled = false;

    bool operator==(const Grant&) const = default;
  };

  /// Notes that a peer has gone without any grant. Now and then this returns the oldest grant, which counts as recalled
  /// and as the newest from then on. More peers may talk than there are grants, and asking each time would then only
  /// add frames.
  std::optional<Grant> note_refusal() {
    if (grants_.empty() || ++refusals_ % refusals_per_recall != 0) return std::nullopt;
    grants_.splice(grants_.end(), grants_, grants_.begin());
    return std::exchange(grants_.back(), {grants_.back().holder, true});
  }
  /// Call it when the holder of a recalled grant still uses it.
  void note_kept(ProcessId holder) {
    if (const auto grant = recalled_from(holder); grant != grants_.end()) grant->is_recalled = false;
  }
  /// Frees a recalled grant, unless that has been done.
  bool try_take_back(ProcessId holder) {
    const auto grant = recalled_from(holder);
    if (grant == grants_.end()) return false;
    grants_.erase(grant);
    free_ += grant_;
    return true;
  }

 private:
  static constexpr std::uint32_t refusals_per_recall = 8;

  std::list<Grant>::iterator recalled_from(ProcessId holder) { return std::ranges::find(grants_, Grant{holder, true}); }

  std::int64_t free_;
  /// Grants leave this much to single messages.
  std::int64_t reserve_;
  std::int32_t grant_;
  /// The oldest comes first.
  std::list<Grant> grants_;
  std::uint32_t refusals_ = 0;
};

}  // namespace rondo::comm
