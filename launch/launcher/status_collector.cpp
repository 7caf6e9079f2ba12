#include "launch/launcher/status_collector.hpp"

#include <filesystem>

namespace rondo::launch {
namespace {

constexpr double patience_with_surveys_seconds = 2;

}  // namespace

StatusCollector::StatusCollector(asio::io_context& loop, AgentTable& nodes, const comm::WaitGraph& waits,
                                 const Options& options, std::vector<std::string> command)
    : loop_(loop), nodes_(nodes), waits_(waits), options_(options), command_(std::move(command)) {}

void StatusCollector::look(double seconds_for_stacks, StatusServer::Reply reply) {
  const std::uint64_t survey = ++last_survey_;
  Look& look = looks_.emplace(survey, Look{std::move(reply), Timer(loop_)}).first->second;
  for (AgentProxy& node : nodes_) {
    if (node.stage != AgentProxy::Stage::ready) continue;
    node.send(StateRequest{survey, seconds_for_stacks});
    look.awaited_nodes.insert(node.number);
  }
  look.deadline.start(look.awaited_nodes.empty() ? 0 : seconds_for_stacks + patience_with_surveys_seconds,
                      [this, survey] { finish(survey); });
}

void StatusCollector::hear(const AgentProxy& node, const StateReply& sightings) {
  const auto look = looks_.find(sightings.survey);
  if (look == looks_.end()) return;
  for (const RankState& each : sightings.ranks) look->second.ranks[each.rank] = each;
  look->second.awaited_nodes.erase(node.number);
  if (look->second.awaited_nodes.empty()) finish(sightings.survey);
}

void StatusCollector::finish(std::uint64_t survey) {
  if (const auto look = looks_.extract(survey)) look.mapped().reply(status_from(std::move(look.mapped().ranks)));
}

JobStatus StatusCollector::status_from(std::map<int, RankState> sightings) const {
  std::error_code folder_is_gone;
  JobStatus status{getpid(), command_, options_.folder.value_or(std::filesystem::current_path(folder_is_gone)),
                   std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count()};
  for (const AgentProxy& node : nodes_) {
    if (node.stage == AgentProxy::Stage::unused) continue;
    ++status.nodes;
    const std::string host = node.shown_name();
    if (node.stage == AgentProxy::Stage::starting) status.starting.push_back(host);
    for (const int rank : node.ranks) {
      RankState& seen = sightings.try_emplace(rank, RankState{rank}).first->second;
      const bool shares_memory = options_.comm.transports.shm && seen.state != RankState::State::uninitialised &&
                                 seen.state != RankState::State::ended;
      status.ranks.push_back({std::move(seen), host, shares_memory ? node.live_ranks - 1 : 0});
    }
  }
  std::ranges::sort(status.ranks, {}, [](const JobStatus::Rank& rank) { return rank.seen.rank; });
  add_waits(status);
  return status;
}

void StatusCollector::add_waits(JobStatus& status) const {
  std::set<comm::ProcessId> awaited;
  for (JobStatus::Rank& rank : status.ranks) {
    const auto blocked = waits_.blocked.find(static_cast<comm::ProcessId>(rank.seen.rank));
    if (blocked == waits_.blocked.end() || rank.seen.state != RankState::State::running) continue;
    rank.seen.state = RankState::State::waiting;
    rank.call = blocked->second.wait_state.call;
    for (const comm::UnblockCondition& release : blocked->second.wait_state.unblock_conditions)
      awaited.insert(release.processes.begin(), release.processes.end());
  }
  for (JobStatus::Rank& rank : status.ranks) {
    rank.holds_up_others = awaited.contains(static_cast<comm::ProcessId>(rank.seen.rank)) &&
                           rank.seen.state != RankState::State::waiting && rank.seen.state != RankState::State::ended;
  }
}

}  // namespace rondo::launch
