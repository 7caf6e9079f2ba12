#pragma once

#include <deque>
#include <map>
#include <memory>

#include "launch/agent/agent.hpp"
#include "launch/agent/load_counter.hpp"
#include "launch/agent/watched_rank.hpp"
#include "topology/placement/reservation.hpp"

namespace rondo::launch {

/// The ranks of a host, and what they hold there: cores, shared memory and a place in the count of its load.
class LocalRanks {
 public:
  LocalRanks(asio::io_context& loop, AdoptedRanks adopted, WatchedRank::Report report);

  HostResources capacity() const;

  /// Starts the ranks, or begins to watch the adopted ones.
  void start_world(const Start& start);
  /// Sends a message to every rank, including those that start later.
  void broadcast(const ToRank& message);
  /// Sends the job's status to the adopted ranks, even if the job failed before `start_world`.
  void send_exit_to_adopted(const JobExit& job_exit);

  /// The ranks come in the order of their numbers, and include those that have ended.
  auto begin() { return ranks_.begin(); }
  auto end() { return ranks_.end(); }

 private:
  std::vector<topology::Binding> reserve(const Start& start);
  topology::RankCpus cpus_by_world() const;
  void on_rank_message(const FromAgent& message);

  asio::io_context& loop_;
  WatchedRank::Report report_;
  topology::Hardware hardware_;
  std::map<int, Descriptor> adopted_;
  comm::NodeMemory memory_;
  comm::Segment crash_latch_ = memory_.allocate(sizeof(CrashLatch));
  LoadCounter load_{memory_.load()};

  std::deque<WatchedRank> ranks_;
  /// The ranks that each world has had here.
  std::vector<std::vector<int>> worlds_;
  /// Each live rank holds its world's cores, which are free again once all of the world's ranks here have ended.
  std::map<int, std::shared_ptr<topology::Reservation>> reservations_;
  std::vector<ToRank> broadcasts_;
};

}  // namespace rondo::launch
