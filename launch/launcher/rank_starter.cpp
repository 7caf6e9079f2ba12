#include "launch/launcher/rank_starter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "launch/launcher/connection_plan.hpp"
#include "launch/launcher/spawn_placement.hpp"
#include "launch/os/working_folder.hpp"
#include "launch/protocol/restart_variables.hpp"

namespace rondo::launch {
namespace {

/// Ranks on other hosts get a login's environment. These settings must not differ from rank to rank.
std::vector<std::string> variables_for_ranks(const Options& options) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("OMP_") || variable.starts_with("KOKKOS_")) variables.emplace_back(variable);
  }
  // The simulation reads this one, and must come to the launcher's conclusion.
  if (options.restart || std::getenv(restart_variable) != nullptr) {
    variables.push_back(fmt::format("{}={}", restart_variable, options.restart));
  }
  variables.insert(variables.end(), options.exports.begin(), options.exports.end());
  return variables;
}

bool is_ready(const AgentProxy& node) { return node.stage == AgentProxy::Stage::ready; }

/// A node whose agent has not reported is taken to have one core. That may start an agent in vain, but misses none.
int cores_of(const AgentProxy& node) { return is_ready(node) ? node.capacity.cores : 1; }

int slots_of(const AgentProxy& node, const Options& options) {
  return node.host.slots.value_or(std::max(1, cores_of(node) / options.placement.cores_per_rank.value_or(1)));
}

}  // namespace

RankStarter::RankStarter(AgentTable& nodes, AddressExchange& addresses, const Options& options, const Cluster& cluster,
                         Events events)
    : nodes_(nodes), addresses_(addresses), options_(options), cluster_(cluster), events_(std::move(events)) {}

void RankStarter::start(std::vector<std::string> command) {
  orders_.push_back({{std::move(command), options_.folder.value_or(working_folder()), variables_for_ranks(options_),
                      options_.ignores_early_sigusr1}});
  advance();
}

void RankStarter::spawn(const SpawnRequest& request) {
  orders_.push_back({{request.command, request.folder, variables_for_ranks(options_)}, request});
  advance();
}

void RankStarter::node_started() {
  if (--nodes_awaited_ > 0) return;
  if (const std::optional<SpawnRequest>& request = orders_.front().request) answer(*request, "");
  orders_.pop_front();
  advance();
}

void RankStarter::advance() {
  while (!orders_.empty() && nodes_awaited_ == 0) {
    try {
      if (!try_to_start(orders_.front())) return;
    } catch (const InputError& error) {
      if (!orders_.front().request) throw;
      answer(*orders_.front().request, error.what());
      orders_.pop_front();
    }
  }
}

bool RankStarter::try_to_start(const Order& order) {
  if (std::ranges::count(nodes_, AgentProxy::Stage::starting, &AgentProxy::stage) > 0) return false;
  bool oversubscribed = false;
  std::vector<Share> shares = order.request                   ? share_out_children(*order.request)
                              : order.program.command.empty() ? share_out_adopted()
                                                              : share_out_first(oversubscribed);
  std::erase_if(shares, [](const Share& share) { return share.ranks.empty(); });
  std::vector<AgentProxy*> unready;
  for (const Share& share : shares) {
    if (!is_ready(*share.node)) unready.push_back(share.node);
  }
  nodes_.start(unready, order.program.command);
  if (!unready.empty()) return false;

  const WorldInfo world_info = plan(order, shares);
  open_network_if_needed(shares);
  // On a laptop, more ranks than cores is everyday use.
  if (oversubscribed && (cluster_.hosts.size() > 1 || cluster_.hosts[0].slots)) {
    events_.notice(
        fmt::format("{} ranks are more than the hosts have slots, so they share them", world_info.group.size));
  }

  group_ = world_info.group;
  nodes_awaited_ = shares.size();
  for (auto& [node, ranks] : shares) {
    for (int& rank : ranks) node->ranks.push_back(rank = static_cast<int>(group_.at(rank)));
    node->live_ranks += static_cast<int>(ranks.size());
    node->send(Start{order.program, world_info, ranks, options_.placement});
  }
  events_.enrolled(group_);
  return true;
}

std::vector<RankStarter::Share> RankStarter::share_out_first(bool& oversubscribed) {
  std::vector<Share> shares;
  std::vector<int> cores;
  for (const Host& host : cluster_.hosts) {
    shares.push_back({&nodes_.find(host), {}});
    cores.push_back(cores_of(*shares.back().node));
  }
  Assignment assignment = assign_ranks(cluster_.hosts, cores, options_);
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i].ranks = std::move(assignment.ranks[i]);
  oversubscribed = assignment.oversubscribed;
  return shares;
}

std::vector<RankStarter::Share> RankStarter::share_out_adopted() {
  std::vector<Share> shares;
  for (AgentProxy& node : nodes_) shares.push_back({&node, node.capacity.adopted});
  for (const Host& host : cluster_.hosts) nodes_.find(host).host = host;
  return shares;
}

std::vector<RankStarter::Share> RankStarter::share_out_children(const SpawnRequest& request) {
  std::vector<Share> shares;
  std::vector<Occupancy> vacancies;
  const auto offer = [&](AgentProxy& node, int slots, int taken) {
    shares.push_back({&node, {}});
    vacancies.push_back({slots, taken, node.host.max_slots.value_or(comm::max_processes_per_node) - node.live_ranks});
  };
  if (request.hosts.empty()) {
    for (AgentProxy& node : nodes_) offer(node, slots_of(node, options_), node.live_ranks);
  } else {
    for (const Host& host : parse_host_list(request.hosts, "the hosts to spawn on")) {
      if (cluster_.scheduler != Scheduler::none && nodes_.find_known(host.name) == nullptr) {
        throw InputError(fmt::format("{} is not one of the job's hosts, which the scheduler has fixed", host.name));
      }
      offer(nodes_.find({.name = host.name, .user = host.user, .port = host.port}), host.slots.value_or(1), 0);
    }
  }
  const std::vector<std::vector<int>> ranks = fill(vacancies, request.ranks);
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i].ranks = ranks[i];
  return shares;
}

WorldInfo RankStarter::plan(const Order& order, std::span<const Share> shares) {
  WorldInfo world_info{.group = {group_.at(group_.size), 0}, .processes = 0, .settings = options_.comm};
  world_info.may_be_retried = options_.retries > 0 && !order.request && !order.program.command.empty();
  if (order.request) world_info.parents = order.request->parents;
  std::vector<NodeShare> parts;
  for (const auto& [node, ranks] : shares) {
    parts.push_back({node->host.name, static_cast<int>(ranks.size()), node->capacity.limits});
    world_info.group.size += parts.back().ranks;
  }
  world_info.processes = world_info.group.size;
  std::int64_t slots = 0;
  for (const AgentProxy& node : nodes_) {
    world_info.processes += node.live_ranks;
    slots += slots_of(node, options_);
  }
  world_info.slots = std::min<std::int64_t>(slots, max_ranks);
  world_info.ring = plan_ring(parts, options_);
  return world_info;
}

void RankStarter::open_network_if_needed(std::span<const Share> shares) {
  std::map<AgentProxy*, int> listeners;
  for (const auto& [node, ranks] : shares) listeners[node] = static_cast<int>(ranks.size());
  for (AgentProxy& node : nodes_) {
    if (node.live_ranks > 0) listeners[&node] += node.live_ranks;
  }
  if (!needs_network(listeners.size(), listeners.begin()->second, options_) && !addresses_.is_open()) return;

  check_network_transports(options_);
  for (const auto& [node, ranks] : listeners) {
    check_ports(node->host.name, ranks, !node->remote && nodes_.is_listening(), options_.comm.ports);
  }
  for (const auto& [node, ranks] : listeners) addresses_.open(*node, options_);
}

void RankStarter::answer(const SpawnRequest& request, const std::string& refusal) {
  for (AgentProxy& node : nodes_) {
    if (std::ranges::binary_search(node.ranks, request.rank)) node.send(Spawned{request.rank, group_, refusal});
  }
}

}  // namespace rondo::launch
