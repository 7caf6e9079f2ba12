#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <set>

#include "comm/hangs/wait_graph.hpp"
#include "launch/launcher/agent_table.hpp"
#include "launch/status/job_status.hpp"

namespace rondo::launch {

/// Asks the agents for the states of their ranks, and adds what the launcher knows of who waits for whom.
class StatusCollector {
 public:
  StatusCollector(asio::io_context& loop, AgentTable& agents, const comm::WaitGraph& waits, const Options& options,
                  std::vector<std::string> command)
      : loop_(loop), agents_(agents), waits_(waits), options_(options), command_(std::move(command)) {}

  /// Replies once every agent has answered, or 2 s after they should have.
  void collect(double seconds_for_stacks, OnStatus reply) {
    const std::uint64_t number = ++last_request_;
    Request& request = requests_.emplace(number, Request{std::move(reply), Timer(loop_)}).first->second;
    for (AgentProxy& agent : agents_) {
      if (agent.stage != AgentProxy::Stage::ready) continue;
      agent.send(StateRequest{number, seconds_for_stacks});
      ++request.replies_due;
    }
    request.deadline.start(request.replies_due == 0 ? 0 : seconds_for_stacks + 2, [this, number] { finish(number); });
  }

  void receive(const StateReply& reply) {
    const auto request = requests_.find(reply.request);
    if (request == requests_.end()) return;
    for (const RankState& each : reply.ranks) request->second.ranks[each.rank] = each;
    if (--request->second.replies_due == 0) finish(reply.request);
  }

 private:
  struct Request {
    OnStatus reply;
    Timer deadline;
    int replies_due = 0;
    std::map<int, RankState> ranks = {};
  };

  void finish(std::uint64_t number) {
    if (const auto request = requests_.extract(number)) request.mapped().reply(status_from(request.mapped().ranks));
  }

  JobStatus status_from(std::map<int, RankState>& states) const {
    std::error_code folder_is_gone;
    JobStatus status{getpid(), command_, options_.folder.value_or(std::filesystem::current_path(folder_is_gone)),
                     std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count()};
    for (const AgentProxy& agent : agents_) {
      if (agent.stage == AgentProxy::Stage::unused) continue;
      ++status.hosts;
      const std::string host = agent.shown_name();
      if (agent.stage == AgentProxy::Stage::starting) status.starting.push_back(host);
      for (const int rank : agent.ranks) {
        RankState& state = states.try_emplace(rank, RankState{rank}).first->second;
        state.host = host;
        const bool is_connected = state.activity != Activity::uninitialised && state.activity != Activity::ended;
        if (options_.comm.transports.shm && is_connected) state.shm_peers = agent.live_ranks - 1;
      }
    }
    for (auto& [rank, state] : states) status.ranks.push_back(std::move(state));
    add_waits(status.ranks);
    return status;
  }

  void add_waits(std::span<RankState> ranks) const {
    // Every rank may wait for any rank of the world, so equal lists are gone through once.
    std::set<comm::ProcessList> lists;
    for (RankState& rank : ranks) {
      const auto blocked = waits_.blocked.find(static_cast<comm::ProcessId>(rank.rank));
      if (blocked == waits_.blocked.end() || rank.activity != Activity::running) continue;
      rank.activity = Activity::waiting;
      rank.call = blocked->second.wait_state.call;
      for (const comm::UnblockCondition& condition : blocked->second.wait_state.unblock_conditions)
        lists.insert(condition.processes);
    }
    std::set<comm::ProcessId> awaited;
    for (const comm::ProcessList& list : lists) std::ranges::copy(list, std::inserter(awaited, awaited.end()));
    for (RankState& rank : ranks) {
      rank.holds_up_others = awaited.contains(static_cast<comm::ProcessId>(rank.rank)) &&
                             rank.activity != Activity::waiting && rank.activity != Activity::ended;
    }
  }

  asio::io_context& loop_;
  AgentTable& agents_;
  const comm::WaitGraph& waits_;
  const Options& options_;
  std::vector<std::string> command_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::uint64_t last_request_ = 0;
  std::map<std::uint64_t, Request> requests_;
};

}  // namespace rondo::launch
