#include "launch/launcher/nodes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rondo::launch {

std::string Node::shown_name() const { return is_this_machine(host.name) ? topology::host_name() : host.name; }

Nodes::Nodes(asio::io_context& loop, const Options& options, Scheduler scheduler, Events events)
    : loop_(loop), options_(options), scheduler_(scheduler), events_(std::move(events)) {}

Node& Nodes::find(const Host& host) {
  Node* known = find_known(host.name);
  return known != nullptr ? *known : add(host);
}

Node* Nodes::find_known(std::string_view host_name) {
  const bool here = is_this_machine(host_name);
  const auto node = std::ranges::find_if(
      nodes_, [&](const Node& each) { return here ? is_this_machine(each.host.name) : each.host.name == host_name; });
  return node != nodes_.end() ? &*node : nullptr;
}

Node& Nodes::add(const Host& host) {
  Node& node = nodes_.emplace_back();
  node.number = static_cast<int>(nodes_.size()) - 1;
  node.host = host;
  return node;
}

void Nodes::start(std::span<Node* const> nodes, std::span<const std::string> command) {
  std::vector<RemoteAgents::Target> targets;
  for (Node* node : nodes) {
    if (node->stage != Node::Stage::unused) continue;
    node->stage = Node::Stage::starting;
    node->remote = !is_this_machine(node->host.name);
    node->remote ? targets.push_back({node->number, node->host}) : link(*node, local_agent_.emplace().take_link());
  }
  if (!targets.empty()) remote_agents().start(targets, command);
}

std::string Nodes::expect(const std::vector<Host>& hosts, Descriptor first_link) {
  expected_ = hosts;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    Node& node = add({i == 0 ? topology::host_name() : ""});
    node.stage = Node::Stage::starting;
    node.remote = i > 0;
  }
  link(nodes_.front(), std::move(first_link));
  return hosts.size() > 1 ? remote_agents().ticket() : "";
}

void Nodes::name_expected_node() {
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    if (nodes_[i].stage != Node::Stage::starting) continue;
    return events_.failed({exit_status::failure,
                           fmt::format("cannot start on {}, while waiting for its agent to call: no answer in {:g} s; "
                                       "RONDO_START_TIMEOUT allows more",
                                       expected_[i].name, options_.start_timeout_seconds)});
  }
}

void Nodes::abandon_starting() {
  for (Node& node : nodes_) {
    if (!node.link) node.stage = Node::Stage::finished;
  }
}

void Nodes::tell_all(const ToAgent& message) {
  for (Node& node : nodes_) node.tell(message);
}

const comm::Secret& Nodes::secret() { return secret_ ? *secret_ : secret_.emplace(comm::Secret::random()); }

std::string Nodes::last_words(const std::string& report) const {
  const auto node = lost_.find(report);
  return node != lost_.end() ? remote_agents_->last_words(node->second) : "";
}

RemoteAgents& Nodes::remote_agents() {
  if (remote_agents_) return *remote_agents_;
  count_silence();
  const auto linked = [this](int number, Descriptor socket) {
    Node& node = nodes_.at(number);
    if (node.stage != Node::Stage::starting || node.link) return;
    link(node, std::move(socket));
    node.tell(KeepInTouch{topology::host_name(), options_.comm.host_timeout_seconds});
  };
  return remote_agents_.emplace(loop_, options_, scheduler_, secret(), RemoteAgents::Events{linked, events_.failed});
}

void Nodes::link(Node& node, Descriptor socket) {
  node.link.emplace(
      loop_, std::move(socket), [this, &node](const auto& news) { hear(node, news); },
      [this, &node] { lose(node, fmt::format("the agent on {} died, and its ranks with it", node.shown_name())); });
}

void Nodes::hear(Node& node, const FromAgent& news) {
  node.silent_seconds = 0;
  if (const auto* hello = std::get_if<Hello>(&news)) {
    if (node.host.name.empty()) node.host.name = hello->host;
    if (hello->version == version) return;
    return lose(
        node, fmt::format("the agent on {} is Rondo {}, and the launcher is {}", hello->host, hello->version, version));
  }
  if (node.stage == Node::Stage::finished) return;
  if (const auto* capacity = std::get_if<Capacity>(&news)) {
    node.capacity = *capacity;
    node.stage = Node::Stage::ready;
    // Programs may take any time to initialise, but their agents all start at the moment that the last has.
    if (node.number == 0 && !expected_.empty())
      calls_due_.start(options_.start_timeout_seconds, [this] { name_expected_node(); });
  }
  if (std::holds_alternative<Finished>(news)) node.stage = Node::Stage::finished;
  events_.news(node, news);
}

void Nodes::lose(Node& node, const std::string& report, bool is_unreachable) {
  node.link->close();
  if (node.stage == Node::Stage::finished) return;
  if (node.remote) lost_.emplace(report, node.number);
  events_.failed({.report = report, .host = node.host.name, .is_unreachable = is_unreachable});
  hear(node, Finished{});
}

/// Counting ticks, not reading the clock, leaves out any time for which the launcher itself was suspended.
void Nodes::count_silence() {
  clock_.start(1, [this] { count_silence(); });
  for (Node& node : nodes_) {
    if (!node.remote || !node.link || ++node.silent_seconds <= options_.comm.host_timeout_seconds + 1) continue;
    remote_agents_->expect_a_login_to_hang();
    lose(node,
         fmt::format("{} has gone dark: nothing has come from its agent for {:g} s (--host-timeout)", node.host.name,
                     options_.comm.host_timeout_seconds),
         true);
  }
}

}  // namespace rondo::launch
