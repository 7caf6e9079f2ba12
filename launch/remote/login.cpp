#include "launch/remote/login.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>

#include "launch/remote/launcher_contact.hpp"

namespace rondo::launch {
namespace {

/// Enough for all of ssh's warning about a changed host key.
constexpr std::size_t lines_kept = 16;

/// Takes a label such as " 3: " off a line, if it has one.
std::string take_label(std::string_view& line) {
  const std::size_t colon = line.find_first_not_of(" 0123456789");
  if (colon == 0 || colon == std::string_view::npos || line.substr(colon, 2) != ": ") return "";
  return std::string(std::exchange(line, line.substr(colon + 2)).substr(0, colon));
}

std::string ending_of_helper(std::string_view name, int wait_status) {
  if (WIFSIGNALED(wait_status)) return fmt::format("{} died of {}", name, signal_name(WTERMSIG(wait_status)));
  return fmt::format("{} exited with status {}", name, WEXITSTATUS(wait_status));
}

/// From the status that its shell saw.
std::string ending_of_agent(int status) {
  if (const int signal = status - exit_status::of_signal(0); signal > 0 && signal < NSIG)
    return fmt::format("rondo died of {}", signal_name(signal));
  constexpr int not_found = 127;
  return fmt::format("rondo exited with status {}{}", status,
                     status == not_found ? "; install it and its libraries at the same paths, or use --ship" : "");
}

std::string quote_output(const std::deque<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += "\n  | " + line;
  return text;
}

}  // namespace

Login::Login(asio::io_context& loop, const Terms& terms, std::span<const Target> targets,
             std::shared_ptr<ShippedFiles> cargo)
    : loop_(loop), terms_(terms), cargo_(std::move(cargo)) {
  for (const Target& target : targets) agents_.emplace(target.node, Progress{target.host});
}

void Login::begin() {
  deadline_.start(terms_.timeout_seconds, [this] { time_out(); });
  attempt();
}

void Login::attempt() {
  if (abandoned_) return;
  std::vector<Host> hosts;
  std::vector<std::string> remote = start_script::command(cargo_ != nullptr);
  for (auto& [node, agent] : agents_) {
    agent.output.clear();
    hosts.push_back(agent.host);
    remote.insert(remote.end(), {agent.host.name, std::to_string(node)});
  }
  HelperProcess& helper = attempts_.emplace_back(loop_, terms_.method.command(hosts, remote),
                                                 [this](std::string_view line) { hear(line); });
  running_ = true;
  cargo_ ? helper.feed(cargo_->manifest()) : finish_input();
}

void Login::finish_input() {
  HelperProcess& helper = attempts_.back();
  if (cargo_) {
    for (const auto& parcel : cargo_->parcels(lacking_libraries_)) helper.feed(parcel);
  }
  helper.feed(std::make_shared<std::string>(terms_.ticket + '\n'));
  helper.end_input();
}

void Login::hear(std::string_view line) {
  const std::string label = terms_.method.is_collective() ? take_label(line) : "";
  if (const auto news = start_script::News::in(line); news && agents_.contains(news->node)) {
    if (!label.empty()) node_of_label_[label] = news->node;
    return hear(*news);
  }

  const auto keep = [line](Progress& agent) {
    agent.output.emplace_back(line);
    if (agent.output.size() > lines_kept) agent.output.pop_front();
  };
  if (const auto writer = node_of_label_.find(label); writer != node_of_label_.end()) {
    keep(agents_.at(writer->second));
  } else {
    for (auto& [node, agent] : agents_) keep(agent);
  }
}

void Login::hear(const start_script::News& news) {
  using Kind = start_script::News::Kind;
  Progress& agent = agents_.at(news.node);
  // The agent's call may overtake the script's news.
  if (agent.phase == Phase::linked && news.kind != Kind::ended) return;
  switch (news.kind) {
    case Kind::logged_in: agent.phase = cargo_ ? Phase::checking_libraries : Phase::starting; return terms_.admitted();
    case Kind::lacks_library: lacking_libraries_.insert(news.number); return;
    case Kind::awaits_parcels:
      agent.phase = Phase::copying;
      if (!abandoned_ && !any_in(Phase::logging_in) && !any_in(Phase::checking_libraries)) finish_input();
      return;
    case Kind::starts_agent: agent.phase = Phase::starting; return;
    case Kind::ended:
      agent.ending = agent.phase >= Phase::starting ? ending_of_agent(news.number)
                                                    : fmt::format("the copy failed with status {}", news.number);
      if (agent.phase != Phase::linked) fail(agent, agent.ending);
  }
}

bool Login::take_call(int node) {
  if (abandoned_ || std::exchange(agents_.at(node).phase, Phase::linked) == Phase::linked) return false;
  terms_.admitted();
  return true;
}

void Login::poll() {
  if (!running_) return;
  if (const std::optional<int> wait_status = attempts_.back().poll()) helper_ended(*wait_status);
}

void Login::helper_ended(int wait_status) {
  running_ = false;
  const Progress& first = agents_.begin()->second;
  if (first.phase == Phase::logging_in && std::ranges::any_of(first.output, LoginMethod::tells_of_busy_server)) {
    return retry_.start(start_backoff.seconds(static_cast<int>(attempts_.size()), std::random_device()),
                        [this] { attempt(); });
  }
  for (auto& [node, agent] : agents_) {
    if (agent.ending.empty()) agent.ending = ending_of_helper(terms_.method.name(), wait_status);
    if (agent.phase != Phase::linked) fail(agent, agent.ending);
  }
}

void Login::time_out() {
  // Under srun, the others may be waiting for the one that is furthest behind.
  const Progress& last =
      std::ranges::min_element(agents_, {}, [](const auto& entry) { return entry.second.phase; })->second;
  if (last.phase != Phase::linked)
    fail(last, fmt::format("no answer in {:g} s; --start-timeout allows more", terms_.timeout_seconds));
}

void Login::fail(const Progress& agent, std::string_view cause) {
  if (abandoned_) return;
  const std::string phase = agent.phase == Phase::logging_in ? "logging in with " + terms_.method.name()
                            : agent.phase == Phase::starting ? "waiting for its agent to call"
                                                             : "copying files for --ship";
  terms_.failed({.report = fmt::format("cannot start on {}, while {}: {}{}", agent.host.name, phase, cause,
                                       quote_output(agent.output)),
                 .host = agent.host.name,
                 .is_unreachable = true});
}

void Login::abandon() {
  abandoned_ = true;
  if (running_ && !any_in(Phase::linked)) attempts_.back().dismiss();
}

bool Login::any_in(Phase phase) const {
  return std::ranges::any_of(agents_, [phase](const auto& entry) { return entry.second.phase == phase; });
}

bool Login::awaits_admission() const { return !attempts_.empty() && !abandoned_ && any_in(Phase::logging_in); }

std::string Login::last_words(int node) const {
  const Progress& agent = agents_.at(node);
  return (agent.ending.empty() ? "" : "\n  " + agent.ending) + quote_output(agent.output);
}

}  // namespace rondo::launch
