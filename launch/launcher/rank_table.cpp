#include "launch/launcher/rank_table.hpp"

#include <fmt/format.h>

namespace rondo::launch {

void RankTable::joined(int rank) {
  ranks_.at(rank).joined = any_joined_ = true;
  if (first_desertion_) failed(*first_desertion_);
}

void RankTable::ended(int rank) {
  ranks_.at(rank).ended = true;
  --live_;
  if (failure_ && failure_->rank && rank != failure_->rank) ++stopped_;
}

void RankTable::deserted(const Failure& failure) {
  if (!first_desertion_) first_desertion_ = failure;
  if (any_joined_) failed(failure);
}

void RankTable::failed(const Failure& failure) {
  if (!failure_) failure_ = failure;
}

std::optional<Failure> RankTable::verdict() const {
  std::optional<Failure> verdict = failure_;
  if (stopped_ > 0) {
    verdict->report += fmt::format("\n  {} other {} stopped.", stopped_, stopped_ == 1 ? "rank was" : "ranks were");
  }
  return verdict;
}

}  // namespace rondo::launch
