#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace rondo::comm {

/// An amount that all the ranks of a node draw on, counted in the memory that they share.
class Budget {
 public:
  /// A reservation gives its amount back when it is destroyed.
  using Reservation = std::shared_ptr<void>;

  Budget(std::shared_ptr<std::atomic<std::int64_t>> used, std::int64_t limit) : used_(std::move(used)), limit_(limit) {}

  std::int64_t used() const { return *used_; }
  std::int64_t limit() const { return limit_; }

  /// Returns null if there is not that much left.
  Reservation try_take(std::int64_t amount) const {
    std::int64_t before = *used_;
    do {
      if (amount > limit_ - before) return nullptr;
    } while (!used_->compare_exchange_weak(before, before + amount));
    return {used_.get(), [used = used_, amount](void* /*counter*/) { *used -= amount; }};
  }

 private:
  std::shared_ptr<std::atomic<std::int64_t>> used_;
  std::int64_t limit_;
};

}  // namespace rondo::comm
