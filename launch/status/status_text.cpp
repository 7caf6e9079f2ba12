#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <set>

#include "launch/protocol/shared_rank_status.hpp"
#include "launch/report/quantities.hpp"
#include "launch/status/job_status.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {
namespace {

using Ranks = std::vector<const RankState*>;

/// More groups of ranks than this would be too many to read. --json shows all ranks.
constexpr std::size_t most_states = 24;

/// Commands and phases are the user's text, and must neither break a line nor steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  return text;
}

std::string command_line_of(const JobStatus& status) {
  return printable(fmt::to_string(fmt::join(status.command, " ")));
}

/// As in "ranks 0-3,8".
std::string name_ranks(const Ranks& ranks) {
  std::vector<int> numbers;
  for (const RankState* rank : ranks) numbers.push_back(rank->rank);
  return fmt::format("{} {}", ranks.size() == 1 ? "rank" : "ranks", topology::format_ranges(numbers));
}

std::string name_ranks_and_hosts(const Ranks& ranks) {
  std::set<std::string_view> hosts;
  for (const RankState* rank : ranks) hosts.insert(rank->host);
  return fmt::format("{} on {}{}", name_ranks(ranks),
                     hosts.size() <= 3 ? fmt::to_string(fmt::join(hosts, ", ")) : counted(hosts.size(), "node"),
                     ranks.size() == 1 && ranks[0]->pid != 0 ? fmt::format(" (pid {})", ranks[0]->pid) : "");
}

/// Gathers the ranks of which `say` says the same, in the order of their first.
std::vector<std::pair<std::string, Ranks>> fold(const Ranks& ranks, auto say) {
  std::vector<std::pair<std::string, Ranks>> groups;
  std::map<std::string, std::size_t> places;
  for (const RankState* rank : ranks) {
    const auto [place, is_new] = places.try_emplace(say(*rank), groups.size());
    if (is_new) groups.emplace_back(place->first, Ranks());
    groups[place->second].second.push_back(rank);
  }
  return groups;
}

std::string state_of(const RankState& rank) {
  const std::string place = describe_place(rank.step, printable(rank.phase));
  switch (rank.activity) {
    case Activity::unknown: return "unknown, since the agent does not answer";
    case Activity::uninitialised: return "running, without having initialised Rondo";
    case Activity::running: return "running" + place;
    case Activity::waiting: return fmt::format("waiting{}: {}", place, rank.call);
    case Activity::stopped: return "stopped by a signal" + place;
    case Activity::on_disk: return "waiting for a disk or file server" + place;
    case Activity::finalised: return "finalised";
    case Activity::ended: return "ended";
  }
  return "";
}

std::string describe_states(const Ranks& ranks) {
  auto groups = fold(ranks, state_of);
  std::ranges::stable_partition(
      groups, [](const auto& group) { return std::ranges::any_of(group.second, &RankState::holds_up_others); });
  std::string text;
  std::size_t shown = 0;
  for (const auto& [state, group] : std::span(groups).first(std::min(groups.size(), most_states))) {
    text += fmt::format("\n  {}: {}", name_ranks_and_hosts(group), state);
    shown += group.size();
  }
  return shown == ranks.size() ? text : fmt::format("{}\n  and {} more ranks", text, ranks.size() - shown);
}

std::string describe_delays(const Ranks& ranks) {
  Ranks holders;
  std::ranges::copy_if(ranks, std::back_inserter(holders), &RankState::holds_up_others);
  std::string text = holders.empty() ? "" : "\n  holding the others up: " + name_ranks_and_hosts(holders);
  const auto [least, most] = std::ranges::minmax(ranks, {}, [](const auto* rank) { return rank->seconds_waited; });
  if (most->seconds_waited < 0.1 || least == most) return text;
  return fmt::format("{}\n  time spent waiting: from {} on rank {} to {} on rank {}", text,
                     as_duration(least->seconds_waited), least->rank, as_duration(most->seconds_waited), most->rank);
}

std::int64_t total(const Ranks& ranks, auto part) {
  return std::transform_reduce(ranks.begin(), ranks.end(), std::int64_t{0}, std::plus(), part);
}

std::string describe_memory(const Ranks& ranks) {
  const auto bytes = [](const RankState* rank) { return rank->resident_bytes; };
  const RankState* largest = std::ranges::max(ranks, {}, bytes);
  return fmt::format("\n  memory: {} in all; the most is {}, on rank {}", as_size(total(ranks, bytes)),
                     as_size(bytes(largest)), largest->rank);
}

std::string describe_transports(const Ranks& ranks) {
  std::vector<std::string> used;
  const auto add = [&](std::string_view transport, auto peers) {
    if (const auto pairs = (total(ranks, peers) + 1) / 2; pairs > 0)
      used.push_back(fmt::format("{} for {}", transport, counted(pairs, "pair")));
  };
  add("shm", [](const auto* rank) { return rank->shm_peers; });
  add("verbs", [](const auto* rank) { return rank->verbs_peers; });
  add("fabric", [](const auto* rank) { return rank->fabric_peers; });
  add("tcp", [](const auto* rank) { return rank->tcp_peers; });
  return used.empty() ? "" : fmt::format("\n  transports: {}", fmt::join(used, ", "));
}

/// A tree of calls from `depth` on, which names the ranks wherever their stacks diverge.
std::string describe_stacks(Ranks ranks, std::size_t depth, const std::string& indent) {
  const std::size_t above = ranks.size();
  std::erase_if(ranks, [&](const RankState* rank) { return rank->stack.size() <= depth; });
  std::string text;
  for (const auto& [frame, group] : fold(ranks, [&](const RankState& rank) { return rank.stack[depth]; })) {
    const bool parts = depth == 0 || group.size() < above;
    if (parts) text += fmt::format("\n{}{}:", indent, name_ranks(group));
    const std::string inner = parts ? indent + "  " : indent;
    text += fmt::format("\n{}{}{}", inner, frame, describe_stacks(group, depth + 1, inner));
  }
  return text;
}

}  // namespace

std::string describe(const JobStatus& status) {
  std::string text =
      fmt::format("job {} has run for {}, with {} on {}: {}", status.job, as_duration(status.seconds),
                  counted(status.ranks.size(), "rank"), counted(status.hosts, "node"), command_line_of(status));
  if (!status.starting.empty()) text += fmt::format("\n  still starting on {}", fmt::join(status.starting, ", "));

  Ranks ranks;
  for (const RankState& rank : status.ranks) ranks.push_back(&rank);
  text += describe_states(ranks);
  std::erase_if(ranks, [](const RankState* rank) { return rank->activity == Activity::ended; });
  if (ranks.empty()) return text;

  text += describe_delays(ranks) + describe_memory(ranks) + describe_transports(ranks);
  const std::string stacks = describe_stacks(ranks, 0, "    ");
  return stacks.empty() ? text : fmt::format("{}\n  stacks, outermost call first:{}", text, stacks);
}

std::string list(const std::vector<JobStatus>& jobs) {
  constexpr std::string_view row = "{:>7}  {:>5}  {:>5}  {:>11}  {}\n";
  std::string text = fmt::format(row, "job", "ranks", "nodes", "time", "command");
  for (const JobStatus& each : jobs)
    text += fmt::format(row, each.job, each.ranks.size(), each.hosts, as_duration(each.seconds), command_line_of(each));
  return text;
}

}  // namespace rondo::launch
