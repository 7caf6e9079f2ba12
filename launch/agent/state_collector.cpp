#include "launch/agent/state_collector.hpp"

namespace rondo::launch {

void StateCollector::begin(const StateRequest& survey) {
  if (survey.seconds_for_stacks == 0) return answer(survey.number, false);
  for (const WatchedRank& rank : ranks_) {
    if (rank.alive() && !tracers_.contains(rank.rank())) start_tracer(rank.sighting());
  }
  deadlines_.try_emplace(survey.number, loop_)
      .first->second.start(tracers_.empty() ? 0 : survey.seconds_for_stacks,
                           [this, number = survey.number] { answer_with_stacks(number); });
}

void StateCollector::start_tracer(const RankState& rank) {
  try {
    stacks_[rank.rank] = {"no stack trace came in time"};
    tracers_.try_emplace(rank.rank, rank.pid);
  } catch (const Error& error) {  // A question must not end the job.
    stacks_[rank.rank] = {error.what()};
  }
}

void StateCollector::child_ended(pid_t pid) {
  const auto tracer = std::ranges::find_if(tracers_, [&](const auto& each) { return each.second.pid() == pid; });
  if (tracer == tracers_.end()) return;
  stacks_[tracer->first] = tracer->second.stack();
  tracers_.erase(tracer);
  while (tracers_.empty() && !deadlines_.empty()) answer_with_stacks(deadlines_.begin()->first);
}

void StateCollector::answer_with_stacks(std::uint64_t survey) {
  if (deadlines_.erase(survey) > 0) answer(survey, true);
}

void StateCollector::answer(std::uint64_t survey, bool with_stacks) {
  StateReply sightings{survey};
  for (const WatchedRank& rank : ranks_) {
    sightings.ranks.push_back(rank.sighting());
    if (with_stacks && rank.alive()) sightings.ranks.back().stack = stacks_[rank.rank()];
  }
  report_(sightings);
}

}  // namespace rondo::launch
