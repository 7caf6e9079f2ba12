#include "app_api/timing/slow_rank.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app_api/redistribute/broadcast_text.hpp"

namespace rondo::job {
namespace {

/// A rank is named if it has worked for longer than the mean of the others by this share of the run, and by this time.
constexpr double least_share_of_excess = 0.15;
constexpr double least_seconds_of_excess = 0.1;
/// Another rank counts as slow too if it has this share of the slowest one's excess.
constexpr double share_of_slowest = 0.75;

/// The work of one rank or, once added, of several.
struct RankWork {
  friend RankWork operator+(const RankWork& a, const RankWork& b) {
    RankWork both = a.surely_worked >= b.surely_worked ? a : b;
    both.worked_by_all = a.worked_by_all + b.worked_by_all;
    both.seconds = std::max(a.seconds, b.seconds);
    return both;
  }

  // These three are of the first rank that has surely worked longest.
  std::int64_t rank;
  double surely_worked;
  double worked;

  double worked_by_all;
  double seconds;
};

std::string phase_of_most_excess(std::span<const PhaseTime> own, std::span<const PhaseTime> means) {
  const auto excess = [&](const PhaseTime& phase) {
    const auto mean = std::ranges::find(means, phase.name, &PhaseTime::name);
    return phase.seconds_worked() - (mean != means.end() ? mean->seconds_worked() : 0);
  };
  return std::ranges::max_element(own, {}, excess)->name;
}

}  // namespace

std::string describe_slow_rank(const Runtime& runtime, const PhaseTimer& timer, std::span<const PhaseTime> means) {
  const Communicator& world = runtime.world();
  if (world.size() == 1) return "";
  // Time without a core is partly inside waits. So `worked` is the most that this rank can have worked, and
  // `surely_worked` the least. The least of one rank is held against the most of the others, and crowding names nobody.
  const PhaseTime steps = timer.since_set_up();
  const double worked = steps.seconds_worked();
  const double surely_worked = worked - timer.seconds_without_core();

  const RankWork all = world.allreduce(RankWork{world.rank(), surely_worked, worked, worked, steps.seconds});
  const auto slowest = static_cast<int>(all.rank);
  const double of_others = (all.worked_by_all - all.worked) / (world.size() - 1);
  const double excess = all.surely_worked - of_others;
  const double seconds = all.seconds;
  if (excess < std::max(least_seconds_of_excess, least_share_of_excess * seconds)) return "";
  const int slow_ranks = world.allreduce(surely_worked - of_others >= share_of_slowest * excess ? 1 : 0);
  if (2 * slow_ranks > world.size()) return "";

  std::string text;
  if (world.rank() == slowest) {
    const std::string who = fmt::format("{} on {}", slowest, runtime.host());
    text = slow_ranks == 1 ? fmt::format("Rank {} holds the others back.", who)
                           : fmt::format("{} ranks hold the others back, and rank {} the most.", slow_ranks, who);
    text += fmt::format(
        " It worked for {:.0f}% of the time and the others for {:.0f}%, with the largest difference in \"{}\".\n",
        100 * worked / seconds, 100 * of_others / seconds, phase_of_most_excess(timer.phases_after_set_up(), means));
  }
  return broadcast_text(world, text, slowest);
}

}  // namespace rondo::job
