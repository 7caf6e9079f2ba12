#pragma once

#include <fmt/format.h>

#include "launch/launcher/termination.hpp"

namespace rondo::launch {

/// Knows which ranks have joined the job and which have ended, and acts when some join and others do not.
class RankTable {
 public:
  RankTable(asio::io_context& loop, AgentTable& agents, JobOutput& output, Termination& termination)
      : agents_(agents), output_(output), termination_(termination), timer_(loop) {}

  int size() const { return static_cast<int>(is_missing_.size()); }
  bool any_joined() const { return any_joined_; }

  void add(int count) {
    is_missing_.resize(is_missing_.size() + count, true);
    live_ += count;
    if (any_joined_) warn_later();
  }

  void receive(const RankJoined& joined) {
    is_missing_.at(joined.rank) = false;
    if (!std::exchange(any_joined_, true)) warn_later();
    if (early_exit_) termination_.stop_for(*early_exit_);
  }

  void receive(const ExitedWithoutJoining& exited) {
    if (!early_exit_) early_exit_ = exited.failure;
    if (any_joined_) termination_.stop_for(*early_exit_);
  }

  void receive(const RankEnded& ended) {
    is_missing_.at(ended.rank) = false;
    termination_.rank_ended(ended.rank, --live_ == 0);
  }

 private:
  static constexpr double seconds_until_warning = 10;

  void warn_later() {
    timer_.start(seconds_until_warning, [this] { warn_of_missing_ranks(); });
  }

  void warn_of_missing_ranks() {
    for (const AgentProxy& agent : agents_) {
      std::vector<int> missing = agent.ranks;
      std::erase_if(missing, [this](int rank) { return !is_missing_[rank]; });
      if (missing.empty() || termination_.has_begun()) continue;
      const bool one = missing.size() == 1;
      output_.notify({fmt::format("{} {} on {} {} not initialised Rondo after {} s, and the others are still waiting",
                                  one ? "rank" : "ranks", topology::format_ranges(missing), agent.shown_name(),
                                  one ? "has" : "have", seconds_until_warning)});
    }
  }

  AgentTable& agents_;
  JobOutput& output_;
  Termination& termination_;
  Timer timer_;
  /// Whether each rank is alive and has not joined.
  std::vector<bool> is_missing_;
  int live_ = 0;
  bool any_joined_ = false;
  std::optional<Failure> early_exit_;
};

}  // namespace rondo::launch
