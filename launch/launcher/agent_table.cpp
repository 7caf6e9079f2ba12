#include "launch/launcher/agent_table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rondo::launch {

std::string AgentProxy::shown_name() const { return is_this_machine(host.name) ? topology::host_name() : host.name; }

AgentTable::AgentTable(asio::io_context& loop, const Options& options, Scheduler scheduler, Events events)
    : loop_(loop), options_(options), scheduler_(scheduler), events_(std::move(events)) {}

AgentProxy& AgentTable::find(const Host& host) {
  AgentProxy* known = find_known(host.name);
  return known != nullptr ? *known : add(host);
}

AgentProxy* AgentTable::find_known(std::string_view host_name) {
  const bool here = is_this_machine(host_name);
  const auto node = std::ranges::find_if(nodes_, [&](const AgentProxy& each) {
    return here ? is_this_machine(each.host.name) : each.host.name == host_name;
  });
  return node != nodes_.end() ? &*node : nullptr;
}

AgentProxy& AgentTable::add(const Host& host) {
  AgentProxy& node = nodes_.emplace_back();
  node.number = static_cast<int>(nodes_.size()) - 1;
  node.host = host;
  return node;
}

void AgentTable::start(std::span<AgentProxy* const> nodes, std::span<const std::string> command) {
  std::vector<RemoteAgents::Target> targets;
  for (AgentProxy* node : nodes) {
    if (node->stage != AgentProxy::Stage::unused) continue;
    node->stage = AgentProxy::Stage::starting;
    node->remote = !is_this_machine(node->host.name);
    node->remote ? targets.push_back({node->number, node->host}) : link(*node, local_agent_.emplace().take_link());
  }
  if (!targets.empty()) remote_agents().start(targets, command);
}

std::string AgentTable::expect(const std::vector<Host>& hosts, Descriptor first_link) {
  expected_ = hosts;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    AgentProxy& node = add({i == 0 ? topology::host_name() : ""});
    node.stage = AgentProxy::Stage::starting;
    node.remote = i > 0;
  }
  link(nodes_.front(), std::move(first_link));
  return hosts.size() > 1 ? remote_agents().ticket() : "";
}

void AgentTable::name_expected_node() {
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    if (nodes_[i].stage != AgentProxy::Stage::starting) continue;
    return events_.failed({exit_status::failure,
                           fmt::format("cannot start on {}, while waiting for its agent to call: no answer in {:g} s; "
                                       "RONDO_START_TIMEOUT allows more",
                                       expected_[i].name, options_.start_timeout_seconds)});
  }
}

void AgentTable::abandon_starting() {
  for (AgentProxy& node : nodes_) {
    if (!node.link) node.stage = AgentProxy::Stage::finished;
  }
}

void AgentTable::send_to_all(const ToAgent& message) {
  for (AgentProxy& node : nodes_) node.send(message);
}

const comm::Secret& AgentTable::secret() { return secret_ ? *secret_ : secret_.emplace(comm::Secret::random()); }

std::string AgentTable::last_words(const std::string& report) const {
  const auto node = lost_.find(report);
  return node != lost_.end() ? remote_agents_->last_words(node->second) : "";
}

RemoteAgents& AgentTable::remote_agents() {
  if (remote_agents_) return *remote_agents_;
  count_silence();
  const auto linked = [this](int number, Descriptor socket) {
    AgentProxy& node = nodes_.at(number);
    if (node.stage != AgentProxy::Stage::starting || node.link) return;
    link(node, std::move(socket));
    node.send(StartHeartbeat{topology::host_name(), options_.comm.host_timeout_seconds});
  };
  return remote_agents_.emplace(loop_, options_, scheduler_, secret(), RemoteAgents::Events{linked, events_.failed});
}

void AgentTable::link(AgentProxy& node, Descriptor socket) {
  node.link.emplace(
      loop_, std::move(socket), [this, &node](const auto& news) { hear(node, news); },
      [this, &node] { lose(node, fmt::format("the agent on {} died, and its ranks with it", node.shown_name())); });
}

void AgentTable::hear(AgentProxy& node, const FromAgent& news) {
  node.silent_seconds = 0;
  if (const auto* hello = std::get_if<Hello>(&news)) {
    if (node.host.name.empty()) node.host.name = hello->host;
    if (hello->version == version) return;
    return lose(
        node, fmt::format("the agent on {} is Rondo {}, and the launcher is {}", hello->host, hello->version, version));
  }
  if (node.stage == AgentProxy::Stage::finished) return;
  if (const auto* capacity = std::get_if<Capacity>(&news)) {
    node.capacity = *capacity;
    node.stage = AgentProxy::Stage::ready;
    // Programs may take any time to initialise, but their agents all start at the moment that the last has.
    if (node.number == 0 && !expected_.empty())
      calls_due_.start(options_.start_timeout_seconds, [this] { name_expected_node(); });
  }
  if (std::holds_alternative<Finished>(news)) node.stage = AgentProxy::Stage::finished;
  events_.news(node, news);
}

void AgentTable::lose(AgentProxy& node, const std::string& report, bool is_unreachable) {
  node.link->close();
  if (node.stage == AgentProxy::Stage::finished) return;
  if (node.remote) lost_.emplace(report, node.number);
  events_.failed({.report = report, .host = node.host.name, .is_unreachable = is_unreachable});
  hear(node, Finished{});
}

/// Counting ticks, not reading the clock, leaves out any time for which the launcher itself was suspended.
void AgentTable::count_silence() {
  clock_.start(1, [this] { count_silence(); });
  for (AgentProxy& node : nodes_) {
    if (!node.remote || !node.link || ++node.silent_seconds <= options_.comm.host_timeout_seconds + 1) continue;
    remote_agents_->expect_a_login_to_hang();
    lose(node,
         fmt::format("{} has gone dark: nothing has come from its agent for {:g} s (--host-timeout)", node.host.name,
                     options_.comm.host_timeout_seconds),
         true);
  }
}

}  // namespace rondo::launch
