#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "launch/agent/adopted_ranks.hpp"
#include "launch/agent/load_counter.hpp"
#include "launch/agent/watched_rank.hpp"
#include "topology/placement/reservation.hpp"

namespace rondo::launch {

/// The ranks of a node, and what they hold there: cores, shared memory and a place in the count of its load.
class LocalRanks {
 public:
  LocalRanks(asio::io_context& loop, AdoptedRanks adopted, WatchedRank::Report report);

  Capacity capacity() const;

  /// Starts the ranks, or takes charge of those adopted.
  void admit(const Start& start);
  /// For every rank, also those admitted later.
  void announce(const ToRank& message);
  /// Gives the job's status to the ranks that started themselves, also if the job failed before it could admit them.
  void dismiss_adopted(const JobExit& job_exit);

  /// In the order of their numbers. Those that have ended stay.
  auto begin() { return ranks_.begin(); }
  auto end() { return ranks_.end(); }

 private:
  std::vector<topology::Binding> reserve(const Start& start);
  void note(const FromAgent& news);

  asio::io_context& loop_;
  WatchedRank::Report report_;
  topology::Hardware hardware_;
  std::map<int, Descriptor> adopted_;
  comm::NodeMemory node_;
  comm::Segment crash_latch_ = node_.allocate(sizeof(CrashLatch));
  LoadCounter load_{node_.load()};

  std::deque<WatchedRank> ranks_;
  /// By live rank. A world_info's cores are free again once all of it has ended here.
  std::map<int, std::shared_ptr<topology::Reservation>> reservations_;
  std::vector<ToRank> announcements_;
};

}  // namespace rondo::launch
