#include "launch/launcher/rank_starter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/launcher/connection_plan.hpp"
#include "launch/os/environment.hpp"
#include "launch/protocol/restart_variables.hpp"

namespace rondo::launch {
namespace {

/// Ranks on other hosts get a login's environment. These settings must not differ from rank to rank.
std::vector<std::string> variables_for_ranks(const Options& options) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("OMP_NUM_THREADS=") && !user_chose_thread_count()) continue;
    if (variable.starts_with("OMP_") || variable.starts_with("KOKKOS_")) variables.emplace_back(variable);
  }
  // The simulation reads RONDO_RESTART, so the variable must agree with the launcher's options.
  if (options.restart || std::getenv(restart_variable) != nullptr) {
    variables.push_back(fmt::format("{}={}", restart_variable, options.restart));
  }
  variables.insert(variables.end(), options.exports.begin(), options.exports.end());
  return variables;
}

bool is_ready(const AgentProxy& agent) { return agent.stage == AgentProxy::Stage::ready; }

/// A host whose agent has not reported is taken to have one core. That may start an agent in vain, but misses none.
int cores_of(const AgentProxy& agent) { return is_ready(agent) ? agent.capacity.cores : 1; }

int slots_of(const AgentProxy& agent, const Options& options) {
  return agent.host.slots.value_or(std::max(1, cores_of(agent) / options.placement.cores_per_rank.value_or(1)));
}

}  // namespace

void RankStarter::start(std::vector<Part> parts) {
  parts_ = std::move(parts);
  std::vector<Program>& programs = pending_.emplace_back().programs;
  for (const Part& part : parts_) {
    std::vector<std::string> variables = variables_for_ranks(options_);
    variables.insert(variables.end(), part.exports.begin(), part.exports.end());
    programs.push_back({part.command, part.folder.value_or(options_.folder.value_or(working_folder())), variables,
                        part.ignores_early_sigusr1});
  }
  advance();
}

std::optional<std::string> RankStarter::program_of(int rank) const {
  const auto next = std::ranges::upper_bound(first_ranks_, rank);
  if (parts_.size() == 1 || next == first_ranks_.end()) return std::nullopt;
  return parts_[next - first_ranks_.begin() - 1].command[0];
}

void RankStarter::receive(const SpawnRequest& request) {
  pending_.push_back({{Program{request.command, request.folder, variables_for_ranks(options_)}}, request});
  advance();
}

void RankStarter::receive(const Started& /*started*/) {
  if (--agents_awaited_ > 0) return;
  if (const auto& request = pending_.front().request)
    agents_.of_rank(request->rank).send(Spawned{request->rank, group_});
  pending_.pop_front();
  advance();
}

void RankStarter::advance() {
  while (!pending_.empty() && agents_awaited_ == 0) {
    try {
      if (!try_to_start(pending_.front())) return;
    } catch (const InputError& error) {
      const std::optional<SpawnRequest>& request = pending_.front().request;
      if (!request) throw;
      agents_.of_rank(request->rank).send(Spawned{request->rank, group_, error.what()});
      pending_.pop_front();
    }
  }
}

bool RankStarter::try_to_start(PendingStart& pending) {
  if (agents_.any_is_starting()) return false;
  bool oversubscribed = false;
  std::vector<HostRanks> shares = pending.request             ? assign_children(*pending.request)
                                  : parts_[0].command.empty() ? assign_adopted()
                                                              : assign_first(pending.programs, oversubscribed);
  std::erase_if(shares, [](const HostRanks& share) { return share.ranks.empty(); });
  std::vector<AgentProxy*> unready;
  for (const HostRanks& share : shares) {
    if (!is_ready(*share.agent)) unready.push_back(share.agent);
  }
  agents_.start(unready, pending.programs);
  if (!unready.empty()) return false;

  WorldInfo world_info = plan(pending, shares);
  open_network_if_needed(shares);
  world_info.uses_network = addresses_.is_open();
  // On a laptop, more ranks than cores is everyday use.
  if (oversubscribed && (cluster_.hosts.size() > 1 || cluster_.hosts[0].slots)) {
    output_.notify(
        {fmt::format("{} ranks are more than the hosts have slots, so they share them", world_info.group.size)});
  }

  group_ = world_info.group;
  agents_awaited_ = shares.size();
  for (auto& [agent, ranks] : shares) {
    for (int& rank : ranks) rank = static_cast<int>(group_.at(rank));
    agents_.give_ranks(*agent, ranks);
    agent->send(Start{pending.programs, world_info, ranks, options_.placement, agent->host.cores});
  }
  on_start_(group_.size);
  return true;
}

std::vector<RankStarter::HostRanks> RankStarter::assign_first(std::span<Program> programs, bool& oversubscribed) {
  std::vector<HostRanks> shares;
  std::vector<int> cores;
  for (const Host& host : cluster_.hosts) {
    shares.push_back({&agents_.find(host), {}});
    cores.push_back(cores_of(*shares.back().agent));
  }
  PartAssignment assignment = assign_parts(parts_, cluster_.hosts, cores, options_);
  first_ranks_ = assignment.first_ranks;
  for (std::size_t i = 0; i < programs.size(); ++i) programs[i].first_rank = first_ranks_[i];
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i].ranks = std::move(assignment.ranks[i]);
  oversubscribed = assignment.oversubscribed;
  return shares;
}

std::vector<RankStarter::HostRanks> RankStarter::assign_adopted() {
  std::vector<HostRanks> shares;
  for (AgentProxy& agent : agents_) shares.push_back({&agent, agent.capacity.adopted});
  for (const Host& host : cluster_.hosts) agents_.find(host).host = host;
  return shares;
}

std::vector<RankStarter::HostRanks> RankStarter::assign_children(const SpawnRequest& request) {
  std::vector<HostRanks> shares;
  std::vector<topology::Capacity> capacities;
  std::int64_t room = 0;
  const auto offer = [&](AgentProxy& agent, int slots, int taken) {
    const int limit = std::max(0, agent.host.max_slots.value_or(comm::max_processes_per_node) - agent.live_ranks);
    shares.push_back({&agent, {}});
    capacities.push_back({slots, limit, taken});
    room += limit;
  };
  if (request.hosts.empty()) {
    for (AgentProxy& agent : agents_) offer(agent, slots_of(agent, options_), agent.live_ranks);
  } else {
    for (const Host& host : parse_host_list(request.hosts, "the hosts to spawn on")) {
      if (cluster_.scheduler != Scheduler::none && agents_.find_known(host.name) == nullptr) {
        throw InputError(fmt::format("{} is not one of the job's hosts, which the scheduler has fixed", host.name));
      }
      offer(agents_.find({.name = host.name, .user = host.user, .port = host.port}), host.slots.value_or(1), 0);
    }
  }
  if (room < request.ranks) throw InputError(fmt::format("the hosts have room for only {} more", room));
  const std::vector<std::vector<int>> ranks =
      topology::assign_to_hosts(capacities, request.ranks, topology::MapBy::slot);
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i].ranks = ranks[i];
  return shares;
}

WorldInfo RankStarter::plan(const PendingStart& pending, std::span<const HostRanks> shares) {
  WorldInfo world_info{.group = {group_.at(group_.size), 0}, .processes = 0, .settings = options_.comm};
  world_info.may_be_retried = options_.retries > 0 && !pending.request && !parts_[0].command.empty();
  if (pending.request) world_info.parents = pending.request->parents;
  std::vector<HostShare> parts;
  for (const auto& [agent, ranks] : shares) {
    parts.push_back({agent->host.name, static_cast<int>(ranks.size()), agent->capacity.limits});
    world_info.group.size += parts.back().ranks;
  }
  std::vector<int> share_of_rank(world_info.group.size);
  for (int share = 0; share < std::ssize(shares); ++share) {
    for (const int rank : shares[share].ranks) share_of_rank[rank] = share;
  }
  world_info.hosts = comm::HostMap::of(share_of_rank);
  world_info.processes = world_info.group.size;
  std::int64_t slots = 0;
  for (const AgentProxy& agent : agents_) {
    world_info.processes += agent.live_ranks;
    slots += slots_of(agent, options_);
  }
  world_info.slots = std::min<std::int64_t>(slots, max_ranks);
  world_info.ring = plan_ring(parts, options_);
  // Different programs might not agree on when to run it.
  if (world_info.ring && pending.programs.size() > 1) world_info.ring->harmless_peers.reset();
  return world_info;
}

void RankStarter::open_network_if_needed(std::span<const HostRanks> shares) {
  std::map<AgentProxy*, int> listeners;
  for (const auto& [agent, ranks] : shares) listeners[agent] = static_cast<int>(ranks.size());
  for (AgentProxy& agent : agents_) {
    if (agent.live_ranks > 0) listeners[&agent] += agent.live_ranks;
  }
  if (!needs_network(listeners.size(), listeners.begin()->second, options_) && !addresses_.is_open()) return;

  for (const auto& [agent, ranks] : listeners) {
    check_listeners(agent->host.name, ranks, !agent->remote && agents_.is_listening(), options_);
  }
  for (const auto& [agent, ranks] : listeners) addresses_.open(*agent, options_);
}

}  // namespace rondo::launch
