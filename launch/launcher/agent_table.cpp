#include "launch/launcher/agent_table.hpp"

#include <fmt/format.h>

#include <utility>

#include "launch/os/descriptor_limit.hpp"

namespace rondo::launch {
namespace {

std::string key_of_host(std::string_view name) { return std::string(is_this_machine(name) ? "localhost" : name); }

}  // namespace

std::string AgentProxy::shown_name() const { return is_this_machine(host.name) ? topology::host_name() : host.name; }

AgentProxy& AgentTable::find(const Host& host) {
  AgentProxy* known = find_known(host.name);
  return known != nullptr ? *known : add(host);
}

AgentProxy* AgentTable::find_known(std::string_view host_name) {
  const auto known = by_name_.find(key_of_host(host_name));
  return known != by_name_.end() ? known->second : nullptr;
}

void AgentTable::give_ranks(AgentProxy& agent, std::span<const int> ranks) {
  for (const int rank : ranks) {
    if (rank >= std::ssize(of_rank_)) of_rank_.resize(rank + 1);
    of_rank_[rank] = &agent;
    agent.ranks.push_back(rank);
    ++agent.live_ranks;
  }
}

AgentProxy& AgentTable::add(const Host& host) {
  AgentProxy& agent = agents_.emplace_back();
  agent.number = static_cast<int>(agents_.size()) - 1;
  agent.host = host;
  if (!host.name.empty()) by_name_.emplace(key_of_host(host.name), &agent);
  ++stage_counts_[static_cast<int>(agent.stage)];
  return agent;
}

void AgentTable::set_stage(AgentProxy& agent, AgentProxy::Stage stage) {
  --stage_counts_[static_cast<int>(std::exchange(agent.stage, stage))];
  ++stage_counts_[static_cast<int>(stage)];
}

void AgentTable::start(std::span<AgentProxy* const> agents, std::span<const Program> programs) {
  std::vector<RemoteAgents::Target> targets;
  for (AgentProxy* agent : agents) {
    if (agent->stage != AgentProxy::Stage::unused) continue;
    set_stage(*agent, AgentProxy::Stage::starting);
    agent->remote = agent->host.needs_login || !is_this_machine(agent->host.name);
    if (agent->remote) {
      targets.push_back({agent->number, agent->host});
    } else {
      DescriptorPair sockets = make_socket_pair();
      local_agent_.emplace(std::move(sockets.writer));
      link(*agent, std::move(sockets.reader));
    }
  }
  if (!targets.empty()) remote_agents().start(targets, programs);
}

std::string AgentTable::expect(const std::vector<Host>& hosts, Descriptor first_link) {
  expected_ = hosts;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    AgentProxy& agent = add({i == 0 ? topology::host_name() : ""});
    set_stage(agent, AgentProxy::Stage::starting);
    agent.remote = i > 0;
  }
  link(agents_.front(), std::move(first_link));
  if (hosts.size() == 1) return "";
  make_room_for_descriptors(hosts.size() + comm::Listener::descriptors, hosts.size(), "links to agents");
  return remote_agents().contact();
}

void AgentTable::report_missing_agent() {
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    if (agents_[i].stage != AgentProxy::Stage::starting) continue;
    return fail_({exit_status::failure,
                  fmt::format("cannot start on {}, while waiting for its agent to call: no answer in {:g} s; "
                              "RONDO_START_TIMEOUT allows more",
                              expected_[i].name, options_.start_timeout_seconds)});
  }
}

void AgentTable::abandon_starting() {
  for (AgentProxy& agent : agents_) {
    if (!agent.link) set_stage(agent, AgentProxy::Stage::finished);
  }
}

void AgentTable::send_to_all(const ToAgent& message) {
  for (AgentProxy& agent : agents_) agent.send(message);
}

const comm::Secret& AgentTable::secret() { return secret_ ? *secret_ : secret_.emplace(comm::Secret::random()); }

std::string AgentTable::final_output(const std::string& report) const {
  const auto agent = lost_.find(report);
  return agent != lost_.end() ? remote_agents_->final_output(agent->second) : "";
}

RemoteAgents& AgentTable::remote_agents() {
  if (remote_agents_) return *remote_agents_;
  check_heartbeats();
  const auto linked = [this](int number, Descriptor socket) {
    AgentProxy& agent = agents_.at(number);
    if (agent.stage != AgentProxy::Stage::starting || agent.link) return;
    link(agent, std::move(socket));
    agent.send(StartHeartbeat{topology::host_name(), options_.comm.host_timeout_seconds});
  };
  return remote_agents_.emplace(loop_, options_, scheduler_, secret(), linked, fail_);
}

void AgentTable::link(AgentProxy& agent, Descriptor socket) {
  agent.link.emplace(
      loop_, std::move(socket), [this, &agent](const auto& message) { receive(agent, message); },
      [this, &agent] { lose(agent, fmt::format("the agent on {} died, and its ranks with it", agent.shown_name())); });
}

void AgentTable::receive(AgentProxy& agent, const FromAgent& message) {
  agent.silent_seconds = 0;
  if (const auto* peer = std::get_if<VersionInfo>(&message)) {
    if (agent.host.name.empty()) {
      agent.host.name = peer->host;
      by_name_.emplace(key_of_host(peer->host), &agent);
    }
    if (peer->version == version) return;
    return lose(agent,
                fmt::format("the agent on {} is Rondo {}, and the launcher is {}", peer->host, peer->version, version));
  }
  if (agent.stage == AgentProxy::Stage::finished) return;
  if (const auto* capacity = std::get_if<HostResources>(&message)) {
    agent.capacity = *capacity;
    set_stage(agent, AgentProxy::Stage::ready);
    // Adopted programs may take any time to initialise, but their agents all start together once the last one has.
    if (agent.number == 0 && !expected_.empty())
      connect_deadline_.start(options_.start_timeout_seconds, [this] { report_missing_agent(); });
  }
  if (std::holds_alternative<Finished>(message)) set_stage(agent, AgentProxy::Stage::finished);
  on_message_(agent, message);
}

void AgentTable::lose(AgentProxy& agent, const std::string& report, bool is_unreachable) {
  agent.link->close();
  if (agent.stage == AgentProxy::Stage::finished) return;
  if (agent.remote) lost_.emplace(report, agent.number);
  fail_({.report = report, .host = agent.host.name, .is_unreachable = is_unreachable});
  receive(agent, Finished{});
}

/// Counting ticks, not reading the clock, leaves out any time for which the launcher itself was suspended.
void AgentTable::check_heartbeats() {
  heartbeat_check_.start(1, [this] { check_heartbeats(); });
  for (AgentProxy& agent : agents_) {
    if (!agent.remote || !agent.link || ++agent.silent_seconds <= options_.comm.host_timeout_seconds + 1) continue;
    remote_agents_->expect_a_login_to_hang();
    lose(agent,
         fmt::format("{} has gone dark: nothing has come from its agent for {:g} s (--host-timeout)", agent.host.name,
                     options_.comm.host_timeout_seconds),
         true);
  }
}

}  // namespace rondo::launch
