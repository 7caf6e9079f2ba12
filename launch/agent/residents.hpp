#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "launch/agent/adoption.hpp"
#include "launch/agent/census.hpp"
#include "launch/agent/watched_rank.hpp"
#include "topology/reservation.hpp"

namespace rondo::launch {

/// The ranks of a node, and what they hold there: cores, shared memory and a place in the count of its load.
class Residents {
 public:
  Residents(asio::io_context& loop, Adoption adoption, WatchedRank::Report report);

  Capacity capacity() const;

  /// Starts the ranks, or takes charge of those adopted.
  void admit(const Start& start);
  /// For every rank, also those admitted later.
  void announce(const ToRank& message);
  /// Gives the job's status to the ranks that started themselves, also if the job failed before it could admit them.
  void dismiss_adopted(const Dismissal& dismissal);

  /// In the order of their numbers. Those that have ended stay.
  auto begin() { return ranks_.begin(); }
  auto end() { return ranks_.end(); }

 private:
  std::vector<topology::Seat> seat(const Start& start);
  void note(const FromAgent& news);

  asio::io_context& loop_;
  WatchedRank::Report report_;
  topology::Hardware hardware_;
  std::map<int, Descriptor> adopted_;
  comm::NodeMemory node_;
  comm::Segment crash_latch_ = node_.allocate(sizeof(CrashLatch));
  Census census_{node_.load()};

  std::deque<WatchedRank> ranks_;
  /// By live rank. A cohort's cores are free again once all of it has ended here.
  std::map<int, std::shared_ptr<topology::Reservation>> reservations_;
  std::vector<ToRank> announcements_;
};

}  // namespace rondo::launch
