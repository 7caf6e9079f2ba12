#include "app_api/restart/start_plan.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "app_api/keys/job_keys.hpp"
#include "app_api/restart/allowed_changes.hpp"
#include "app_api/timing/step_clock.hpp"
#include "launch/protocol/restart_variables.hpp"

namespace rondo::job {
namespace {

/// The deck of an earlier run, read against today's keys.
class EarlierDeck {
 public:
  EarlierDeck(const std::filesystem::path& origin, const std::string& text, std::span<const AnyKey> keys)
      : origin_(origin), keys_(keys) {
    try {
      values_ = std::make_shared<const detail::KeyValues>(deck::Deck::stored("its deck", text), keys, 1, false,
                                                          std::bind_front(detail::file_in_resolved_deck, text));
    } catch (const InputError& error) {
      throw InputError(fmt::format("cannot resume from {}, which is not this program's: {}", origin_, error.what()));
    }
  }

  StepClock clock() const { return StepClock(Parameters(values_)); }

  /// Returns the allowed changes and refuses all others. It refuses any change to a run that is over, since that would
  /// do nothing.
  std::vector<Change> changes_to_make(const std::shared_ptr<const detail::KeyValues>& now, const Step& reached) const {
    refuse_unknown_allowances(now, values_);
    std::vector<Change> changes = allowed_changes(changes_between(values_, now, keys_), Parameters(now), origin_);
    if (changes.empty() || !StepClock(Parameters(now)).ends_by(reached)) return changes;
    throw InputError(
        fmt::format("cannot resume from {} with a changed deck: the run has reached its end at step {}, so the change "
                    "of {} would do nothing; raise time.steps or time.end",
                    origin_, reached.number, changes.front().key));
  }

 private:
  std::string origin_;
  std::span<const AnyKey> keys_;
  std::shared_ptr<const detail::KeyValues> values_;
};

std::vector<SavedTable> saved_tables(const storage::Hdf5Object& tables, const storage::Folder& results,
                                     const storage::Folder& checkpoints, const Parameters& parameters) {
  std::vector<SavedTable> saved;
  for (const std::string& name : tables.names()) {
    if (!saved.emplace_back(tables, name, results, checkpoints).has_lost_rows() || allows_lost_history(parameters))
      continue;
    throw InputError(
        fmt::format("cannot resume: the rows before the checkpoint are in neither {} nor {}.csv; copy the whole of the "
                    "folder checkpoints, or add {}=history to go on without them",
                    (checkpoints.path() / row_log_of(name)).string(), saved.back().name(), job_keys.allow_lost.name));
  }
  return saved;
}

/// Whether the run would end at the checkpoint's step with no row for it. Only taking a step can record its row. A run
/// that its own deck ended there has all the rows that it ever had.
bool lacks_last_row(const storage::Hdf5Object& file, const StepClock& clock, const StepClock& earlier) {
  const Step reached = StepClock::saved_step(file["clock"]);
  return clock.ends_by(reached) && !earlier.ends_by(reached) &&
         !SavedTable::ends_with_step(file["tables"], "history", reached.number);
}

/// Returns the checkpoint before `step`, from which the run can take its last step again.
std::int64_t step_before_last(std::int64_t step, const Step& reached, const StepClock& clock,
                              storage::CheckpointFolder& checkpoints, const storage::CrcOfFile& crc_of) {
  // Going back from a checkpoint past the end would throw away results.
  const bool is_past_end = clock.ends_by({reached.number - 1, reached.time - reached.dt});
  const std::optional<std::int64_t> earlier =
      is_past_end ? std::nullopt : checkpoints.newest_whole_before(step, crc_of);
  if (!earlier) {
    throw InputError(
        fmt::format("cannot resume from {}: the run would end there, and the history has no row for that step; raise "
                    "time.steps or time.end so that it takes at least step {}",
                    checkpoints.path_of(step).string(), step + 1));
  }
  fmt::print("The history has no row for the last step, {}, so the run takes that step again\n", step);
  return *earlier;
}

StartPlan plan_resuming(std::int64_t step, const std::shared_ptr<const detail::KeyValues>& values,
                        std::span<const AnyKey> keys, const ResultsFolder& results,
                        storage::CheckpointFolder& checkpoints, const storage::CrcOfFile& crc_of) {
  const storage::Hdf5Object file = checkpoints.open(step);
  const std::vector<char> stored = file["deck"].read<char>();
  const std::string text(stored.begin(), stored.end());
  const Step reached = StepClock::saved_step(file["clock"]);
  const EarlierDeck earlier(checkpoints.path_of(step), text, keys);
  const std::vector<Change> changes = earlier.changes_to_make(values, reached);

  const Parameters parameters(values);
  const StepClock clock(parameters);
  if (lacks_last_row(file, clock, earlier.clock())) {
    return plan_resuming(step_before_last(step, reached, clock, checkpoints, crc_of), values, keys, results,
                         checkpoints, crc_of);
  }
  StartPlan beginning{StartPlan::Kind::resumed, step,
                      saved_tables(file["tables"], results.folder(), checkpoints.folder(), parameters)};
  // A run that had not ended at this step would have no row for it, so the resumed one drops that row.
  if (file["tables"].has_attribute(closing_row_attribute) && !clock.ends_by(reached)) {
    for (SavedTable& table : beginning.tables) table.drop_row_of(reached.number);
  }
  for (const Change& change : changes) {
    fmt::print("{} changes from {} to {}\n", change.key, change.before, change.now);
    for (const std::string& key : change.unaffected_users)
      fmt::print("  {} stays as it was, since it only shapes the initial state\n", key);
    beginning.superseded_deck = text;
  }
  return beginning;
}

}  // namespace

bool is_restart_wanted(const deck::Deck& deck) {
  const char* variable = std::getenv(launch::restart_variable);
  if (variable != nullptr && *variable != '\0')
    return deck::Entry{launch::restart_variable, variable, "environment"}.boolean();
  const deck::Entry* entry = deck.find("launch.restart");
  return entry != nullptr && entry->boolean();
}

StartPlan plan_restart(const std::shared_ptr<const detail::KeyValues>& values, std::span<const AnyKey> keys,
                       ResultsFolder& results, storage::CheckpointFolder& checkpoints,
                       const storage::CrcOfFile& crc_of) {
  const std::string folder = results.path();
  if (!results.holds_results()) {
    fmt::print("There are no earlier results in {}, so the run starts at step 0\n", folder);
    return {};
  }

  if (const std::optional<ResultsFolder::Finished> finished = results.finished()) {
    const EarlierDeck earlier(folder, finished->resolved_deck, keys);
    const bool is_changed = !earlier.changes_to_make(values, finished->last).empty();
    // A program may leave its loop early, and would do so again.
    if (const StepClock clock{Parameters(values)};
        !is_changed && (clock.ends_by(finished->last) || clock.ends_like(earlier.clock()))) {
      fmt::print("The run in {} has already finished, at step {}\n", folder, finished->last.number);
      return {StartPlan::Kind::finished_already};
    }
  }

  storage::CheckpointFolder found;
  found.adopt(results.folder());
  const std::optional<std::int64_t> step = found.newest_whole(crc_of);
  if (!step) {
    fmt::print("There is no whole checkpoint in {}, so the run starts at step 0\n", folder);
    return {};
  }
  checkpoints = std::move(found);
  return plan_resuming(*step, values, keys, results, checkpoints, crc_of);
}

}  // namespace rondo::job
