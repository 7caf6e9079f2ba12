#pragma once

#include <optional>
#include <vector>

#include "launch/report/failure.hpp"

namespace rondo::launch {

/// What has become of each rank, and so of the job: the first failure decides, and later ones are its echoes.
class RankTable {
 public:
  void enrol(int more) {
    ranks_.resize(ranks_.size() + more);
    live_ += more;
  }

  void joined(int rank);
  void ended(int rank);
  /// A rank exited with 0 and never joined, which is a failure as soon as any other has joined.
  void deserted(const Failure& failure);
  void failed(const Failure& failure);

  int size() const { return static_cast<int>(ranks_.size()); }
  bool all_ended() const { return live_ == 0; }
  bool any_joined() const { return any_joined_; }
  bool has_failed() const { return failure_.has_value(); }
  /// Whether a rank is alive and has not joined.
  bool is_missing(int rank) const { return !ranks_[rank].joined && !ranks_[rank].ended; }

  /// The first failure, with a line on the ranks that were stopped because of it.
  std::optional<Failure> verdict() const;

 private:
  struct Rank {
    bool joined = false;
    bool ended = false;
  };

  std::vector<Rank> ranks_;
  int live_ = 0;
  bool any_joined_ = false;
  std::optional<Failure> first_desertion_;
  std::optional<Failure> failure_;
  int stopped_ = 0;
};

}  // namespace rondo::launch
