#pragma once

#include <map>

#include "launch/agent/local_ranks.hpp"
#include "launch/agent/stack_tracer.hpp"

namespace rondo::launch {

/// Answers the launcher's surveys of a node's ranks. Those that overlap share their stack traces.
class StateCollector {
 public:
  StateCollector(asio::io_context& loop, LocalRanks& ranks, WatchedRank::Report report)
      : loop_(loop), ranks_(ranks), report_(std::move(report)) {}

  void begin(const StateRequest& survey);
  /// For any child of the agent that is no rank.
  void child_ended(pid_t pid);

 private:
  void start_tracer(const RankState& rank);
  void answer(std::uint64_t survey, bool with_stacks);
  void answer_with_stacks(std::uint64_t survey);

  asio::io_context& loop_;
  LocalRanks& ranks_;
  WatchedRank::Report report_;
  /// Of the surveys that wait for stacks.
  std::map<std::uint64_t, Timer> deadlines_;
  /// By rank.
  std::map<int, StackTracer> tracers_;
  std::map<int, std::vector<std::string>> stacks_;
};

}  // namespace rondo::launch
