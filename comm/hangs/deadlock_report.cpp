#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "comm/hangs/wait_graph.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::comm {
namespace {

/// This many lines are enough to see a pattern in, and few enough to read.
constexpr std::size_t most_lines = 24;

/// Follows the waits from the first stuck process, until they return to one already met or reach one that has finished.
std::vector<ProcessId> follow_waits(const WaitGraph& graph, const std::vector<ProcessId>& stuck) {
  std::vector<ProcessId> path = {stuck.front()};
  for (std::set<ProcessId> met; graph.blocked.contains(path.back()) && met.insert(path.back()).second;) {
    // A receive from any source also waits for its own process, but any other process explains more.
    ProcessId next = path.back();
    for (const UnblockCondition& condition : graph.blocked.at(path.back()).wait_state.unblock_conditions) {
      for (const ProcessId other : condition.processes) {
        if (next != path.back()) break;
        if (std::ranges::binary_search(stuck, other) || graph.finished.contains(other)) next = other;
      }
    }
    path.push_back(next);
  }
  if (graph.blocked.contains(path.back())) path.erase(path.begin(), std::ranges::find(path, path.back()));
  return path;
}

std::string describe_path(const WaitGraph& graph, const std::vector<ProcessId>& path) {
  std::vector<std::string> steps;
  for (std::size_t i = 0; i < path.size(); ++i) {
    const bool is_shown = i + 1 < most_lines || i + 1 == path.size();
    if (is_shown || i + 1 == most_lines) steps.push_back(is_shown ? std::to_string(index_of(path[i])) : "...");
  }
  if (graph.blocked.contains(path.back())) return fmt::format("ranks wait in the cycle {}", fmt::join(steps, " -> "));
  return fmt::format("the waits {} lead to a rank that has finished", fmt::join(steps, " -> "));
}

/// Ranks that only receive in different collectives never see each other's signatures.
std::string describe_mismatch(const WaitGraph& graph, const std::vector<ProcessId>& stuck) {
  std::map<std::pair<ContextId, std::uint32_t>, ProcessId> first_in;
  for (const ProcessId process : stuck) {
    const std::optional<WaitState::CollectiveId>& place = graph.blocked.at(process).wait_state.collective;
    if (!place) continue;
    const ProcessId first = first_in.try_emplace({place->context, place->sequence}, process).first->second;
    const Signature theirs = graph.blocked.at(first).wait_state.collective->signature;
    if (theirs.agrees_with(place->signature)) continue;
    return fmt::format("\n  collective mismatch: rank {} called {}, but rank {} called {}", index_of(first),
                       theirs.describe(), index_of(process), place->signature.describe());
  }
  return "";
}

}  // namespace

std::string describe_deadlock(const WaitGraph& graph, const std::vector<ProcessId>& stuck) {
  const std::vector<ProcessId> path = follow_waits(graph, stuck);

  // The ranks of the cycle come first, and ranks with the same text share a line.
  std::vector<std::string> texts;
  std::map<std::string, std::set<int>> ranks_saying;
  for (const std::vector<ProcessId>* processes : {&path, &stuck}) {
    for (const ProcessId process : *processes) {
      if (!graph.blocked.contains(process)) continue;
      const WaitState& wait_state = graph.blocked.at(process).wait_state;
      std::string text = wait_state.call;
      for (const std::string& miss : wait_state.near_misses) text += "\n    " + miss;
      if (!ranks_saying.contains(text)) texts.push_back(text);
      ranks_saying[text].insert(static_cast<int>(process));
    }
  }

  std::string report = "deadlock: " + describe_path(graph, path) + describe_mismatch(graph, stuck);
  std::size_t shown = 0;
  for (const std::string& text : std::span(texts).first(std::min(texts.size(), most_lines))) {
    const std::vector<int> ranks(ranks_saying[text].begin(), ranks_saying[text].end());
    report += fmt::format("\n  {} {}: {}", ranks.size() == 1 ? "rank" : "ranks", topology::format_ranges(ranks), text);
    shown += ranks.size();
  }
  return shown == stuck.size() ? report : fmt::format("{}\n  and {} more ranks", report, stuck.size() - shown);
}

}  // namespace rondo::comm
