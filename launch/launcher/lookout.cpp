#include "launch/launcher/lookout.hpp"

#include <filesystem>

namespace rondo::launch {
namespace {

constexpr double patience_with_surveys_seconds = 2;

}  // namespace

Lookout::Lookout(asio::io_context& loop, Nodes& nodes, const comm::WaitGraph& waits, const Options& options,
                 std::vector<std::string> command)
    : loop_(loop), nodes_(nodes), waits_(waits), options_(options), command_(std::move(command)) {}

void Lookout::look(double seconds_for_stacks, Desk::Reply reply) {
  const std::uint64_t survey = ++last_survey_;
  Look& look = looks_.emplace(survey, Look{std::move(reply), Timer(loop_)}).first->second;
  for (Node& node : nodes_) {
    if (node.stage != Node::Stage::ready) continue;
    node.tell(Survey{survey, seconds_for_stacks});
    look.awaited_nodes.insert(node.number);
  }
  look.deadline.start(look.awaited_nodes.empty() ? 0 : seconds_for_stacks + patience_with_surveys_seconds,
                      [this, survey] { finish(survey); });
}

void Lookout::hear(const Node& node, const Sightings& sightings) {
  const auto look = looks_.find(sightings.survey);
  if (look == looks_.end()) return;
  for (const Sighting& each : sightings.ranks) look->second.ranks[each.rank] = each;
  look->second.awaited_nodes.erase(node.number);
  if (look->second.awaited_nodes.empty()) finish(sightings.survey);
}

void Lookout::finish(std::uint64_t survey) {
  if (const auto look = looks_.extract(survey)) look.mapped().reply(status_from(std::move(look.mapped().ranks)));
}

JobStatus Lookout::status_from(std::map<int, Sighting> sightings) const {
  std::error_code folder_is_gone;
  JobStatus status{getpid(), command_, options_.folder.value_or(std::filesystem::current_path(folder_is_gone)),
                   std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count()};
  for (const Node& node : nodes_) {
    if (node.stage == Node::Stage::unused) continue;
    ++status.nodes;
    const std::string host = node.shown_name();
    if (node.stage == Node::Stage::starting) status.starting.push_back(host);
    for (const int rank : node.ranks) {
      Sighting& seen = sightings.try_emplace(rank, Sighting{rank}).first->second;
      const bool shares_memory = options_.comm.transports.shm && seen.state != Sighting::State::uninitialised &&
                                 seen.state != Sighting::State::ended;
      status.ranks.push_back({std::move(seen), host, shares_memory ? node.live_ranks - 1 : 0});
    }
  }
  std::ranges::sort(status.ranks, {}, [](const JobStatus::Rank& rank) { return rank.seen.rank; });
  add_waits(status);
  return status;
}

void Lookout::add_waits(JobStatus& status) const {
  std::set<comm::ProcessId> awaited;
  for (JobStatus::Rank& rank : status.ranks) {
    const auto blocked = waits_.blocked.find(static_cast<comm::ProcessId>(rank.seen.rank));
    if (blocked == waits_.blocked.end() || rank.seen.state != Sighting::State::running) continue;
    rank.seen.state = Sighting::State::waiting;
    rank.call = blocked->second.blockage.call;
    for (const comm::Release& release : blocked->second.blockage.releases)
      awaited.insert(release.processes.begin(), release.processes.end());
  }
  for (JobStatus::Rank& rank : status.ranks) {
    rank.holds_up_others = awaited.contains(static_cast<comm::ProcessId>(rank.seen.rank)) &&
                           rank.seen.state != Sighting::State::waiting && rank.seen.state != Sighting::State::ended;
  }
}

}  // namespace rondo::launch
