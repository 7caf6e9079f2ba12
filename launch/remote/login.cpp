#include "launch/remote/login.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>

#include "launch/remote/launcher_contact.hpp"

namespace rondo::launch {
namespace {

/// This is enough for all of ssh's warning about a changed host key.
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

/// Describes the agent's end from the status that its shell saw.
std::string ending_of_agent(int status) {
  if (const int signal = exit_status::signal_in(status)) return fmt::format("rondo died of {}", signal_name(signal));
  constexpr int not_found = 127;
  return fmt::format("rondo exited with status {}{}", status,
                     status == not_found ? "; install it and its libraries at the same paths, or use --ship" : "");
}

}  // namespace

Login::Login(asio::io_context& loop, const Settings& settings, std::span<const Target> targets,
             std::shared_ptr<ShippedFiles> shipped)
    : loop_(loop), settings_(settings), method_(settings.method), shipped_(std::move(shipped)) {
  for (const Target& target : targets) agents_.emplace(target.agent_id, AgentStart{target.host});
  phase_counts_[static_cast<int>(Phase::logging_in)] = agents_.size();
}

void Login::begin() {
  deadline_.start(settings_.timeout_seconds, [this] { time_out(); });
  attempt();
}

void Login::attempt() {
  if (abandoned_) return;
  common_output_.clear();
  std::vector<Host> hosts;
  std::vector<std::string> remote = start_script::command(shipped_ != nullptr);
  for (auto& [agent_id, agent] : agents_) {
    agent.output.clear();
    hosts.push_back(agent.host);
    remote.insert(remote.end(), {agent.host.name, std::to_string(agent_id)});
  }
  HelperProcess& helper =
      attempts_.emplace_back(loop_, method_.command(hosts, remote), [this](std::string_view line) { on_output(line); });
  running_ = true;
  shipped_ ? helper.input().write(shipped_->manifest()) : finish_input();
}

void Login::finish_input() {
  ByteStream& input = attempts_.back().input();
  if (shipped_) {
    for (const auto& packed : shipped_->packed_files(lacking_libraries_)) input.write(packed);
  }
  input.write(std::make_shared<std::string>(settings_.contact + '\n'), [&input] { input.close(); });
}

void Login::on_output(std::string_view line) {
  const std::string label = method_.is_collective() ? take_label(line) : "";
  if (const auto event = start_script::Event::in(line); event && agents_.contains(event->agent_id)) {
    if (!label.empty()) agent_of_label_[label] = event->agent_id;
    return on_output(*event);
  }

  const auto writer = agent_of_label_.find(label);
  Lines& lines = writer != agent_of_label_.end() ? agents_.at(writer->second).output : common_output_;
  lines.emplace(++lines_read_, line);
  if (lines.size() > lines_kept) lines.erase(lines.begin());
}

void Login::on_output(const start_script::Event& event) {
  using Kind = start_script::Event::Kind;
  AgentStart& agent = agents_.at(event.agent_id);
  // The agent may connect before the script's earlier lines arrive.
  if (agent.phase == Phase::linked && event.kind != Kind::ended) return;
  switch (event.kind) {
    case Kind::logged_in:
      set_phase(agent, shipped_ ? Phase::checking_libraries : Phase::starting);
      return settings_.logged_in();
    case Kind::lacks_library: lacking_libraries_.insert(event.number); return;
    case Kind::awaits_files:
      set_phase(agent, Phase::copying);
      if (!abandoned_ && !any_in(Phase::logging_in) && !any_in(Phase::checking_libraries)) finish_input();
      return;
    case Kind::starts_agent: set_phase(agent, Phase::starting); return;
    case Kind::ended:
      agent.ending = agent.phase >= Phase::starting ? ending_of_agent(event.number)
                                                    : fmt::format("the copy failed with status {}", event.number);
      if (agent.phase != Phase::linked) fail(agent, agent.ending);
  }
}

bool Login::accept_agent(int agent_id) {
  if (abandoned_ || agents_.at(agent_id).phase == Phase::linked) return false;
  set_phase(agents_.at(agent_id), Phase::linked);
  settings_.logged_in();
  return true;
}

void Login::poll() {
  if (!running_) return;
  if (const std::optional<int> wait_status = attempts_.back().poll()) helper_ended(*wait_status);
}

void Login::helper_ended(int wait_status) {
  running_ = false;
  const AgentStart& first = agents_.begin()->second;
  if (first.phase == Phase::logging_in && LoginMethod::reports_busy_server(quote_output(first))) {
    return retry_.start(start_backoff.seconds(static_cast<int>(attempts_.size()), std::random_device()),
                        [this] { attempt(); });
  }
  if (const std::optional<LoginMethod> fallback = method_.fallback(); fallback && first.phase == Phase::logging_in) {
    earlier_failure_ = "\n  Before that, " + ending_of_helper(method_.name(), wait_status) + quote_output(first);
    method_ = *fallback;
    return attempt();
  }
  for (auto& [agent_id, agent] : agents_) {
    if (agent.ending.empty()) agent.ending = ending_of_helper(method_.name(), wait_status);
    if (agent.phase != Phase::linked) fail(agent, agent.ending);
  }
}

void Login::time_out() {
  // Under srun, the others may be waiting for the one that is furthest behind.
  const AgentStart& last =
      std::ranges::min_element(agents_, {}, [](const auto& entry) { return entry.second.phase; })->second;
  if (last.phase != Phase::linked)
    fail(last, fmt::format("no answer in {:g} s; --start-timeout allows more", settings_.timeout_seconds));
}

void Login::fail(const AgentStart& agent, std::string_view cause) {
  if (abandoned_) return;
  const std::string phase = agent.phase == Phase::logging_in ? "logging in with " + method_.name()
                            : agent.phase == Phase::starting ? "waiting for its agent to call"
                                                             : "copying files for --ship";
  settings_.failed({.report = fmt::format("cannot start on {}, while {}: {}{}{}", agent.host.name, phase, cause,
                                          quote_output(agent), earlier_failure_),
                    .host = agent.host.name,
                    .is_unreachable = true});
}

void Login::abandon() {
  abandoned_ = true;
  if (running_ && !any_in(Phase::linked)) attempts_.back().terminate();
}

void Login::set_phase(AgentStart& agent, Phase phase) {
  --phase_counts_[static_cast<int>(std::exchange(agent.phase, phase))];
  ++phase_counts_[static_cast<int>(phase)];
}

std::string Login::quote_output(const AgentStart& agent) const {
  Lines lines = agent.output;
  lines.insert(common_output_.begin(), common_output_.end());
  while (lines.size() > lines_kept) lines.erase(lines.begin());
  std::string text;
  for (const auto& [number, line] : lines) text += "\n  | " + line;
  return text;
}

bool Login::is_logging_in() const { return !attempts_.empty() && !abandoned_ && any_in(Phase::logging_in); }

std::string Login::final_output(int agent_id) const {
  const AgentStart& agent = agents_.at(agent_id);
  return (agent.ending.empty() ? "" : "\n  " + agent.ending) + quote_output(agent);
}

}  // namespace rondo::launch
