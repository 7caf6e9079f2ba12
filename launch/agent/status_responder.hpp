#pragma once

#include <map>

#include "launch/agent/local_ranks.hpp"
#include "launch/agent/stack_tracer.hpp"

namespace rondo::launch {

/// Tells the launcher's `StatusCollector` the states of this host's ranks. Requests that overlap share stack traces.
class StatusResponder {
 public:
  StatusResponder(asio::io_context& loop, LocalRanks& ranks, WatchedRank::Report report)
      : loop_(loop), ranks_(ranks), report_(std::move(report)) {}

  void receive(const StateRequest& request) {
    if (request.seconds_for_stacks == 0) return reply(request.number, false);
    for (const WatchedRank& rank : ranks_) {
      if (rank.alive() && !tracers_.contains(rank.rank())) start_tracer(rank.state());
    }
    Timer& deadline = deadlines_.try_emplace(request.number, loop_).first->second;
    deadline.start(tracers_.empty() ? 0 : request.seconds_for_stacks, [this, request] { finish(request.number); });
  }

  /// The agent calls this for each child that it reaps and that is not a rank.
  void child_ended(pid_t pid) {
    const auto tracer = std::ranges::find_if(tracers_, [&](const auto& each) { return each.second.pid() == pid; });
    if (tracer == tracers_.end()) return;
    stacks_[tracer->first] = tracer->second.stack();
    tracers_.erase(tracer);
    while (tracers_.empty() && !deadlines_.empty()) finish(deadlines_.begin()->first);
  }

 private:
  void start_tracer(const RankState& rank) {
    try {
      stacks_[rank.rank] = {"no stack trace came in time"};
      tracers_.try_emplace(rank.rank, rank.pid);
    } catch (const Error& error) {  // A request for the status must not end the job.
      stacks_[rank.rank] = {error.what()};
    }
  }

  void finish(std::uint64_t request) {
    if (deadlines_.erase(request) > 0) reply(request, true);
  }

  void reply(std::uint64_t request, bool with_stacks) {
    StateReply states{request};
    for (const WatchedRank& rank : ranks_) {
      states.ranks.push_back(rank.state());
      if (with_stacks && rank.alive()) states.ranks.back().stack = stacks_[rank.rank()];
    }
    report_(states);
  }

  asio::io_context& loop_;
  LocalRanks& ranks_;
  WatchedRank::Report report_;
  /// Each request that waits for stack traces has a timer here.
  std::map<std::uint64_t, Timer> deadlines_;
  /// These two are indexed by rank.
  std::map<int, StackTracer> tracers_;
  std::map<int, std::vector<std::string>> stacks_;
};

}  // namespace rondo::launch
