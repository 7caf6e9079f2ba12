#include "app_api/job/restart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "app_api/job/deck_changes.hpp"
#include "app_api/job/job_keys.hpp"
#include "app_api/job/timeline.hpp"
#include "app_api/storage/draft.hpp"
#include "launch/deck/text.hpp"
#include "launch/restart_variables.hpp"

namespace rondo::job {
namespace {

bool is_allowed(const Change& change, const Parameters& parameters) {
  if (!parameters.given(job_keys.allow_changes)) return false;
  const deck::Entry list{job_keys.allow_changes.name, parameters[job_keys.allow_changes], "the deck"};
  return std::ranges::any_of(list.items(), [&](const deck::Entry& item) {
    return deck::lower_case(change.key + '.').starts_with(deck::lower_case(item.value + '.'));
  });
}

/// The deck of an earlier run, read against today's keys.
class EarlierDeck {
 public:
  EarlierDeck(const std::filesystem::path& origin, const std::string& text, std::span<const AnyKey> keys)
      : origin_(origin) {
    try {
      values_ = std::make_shared<const detail::Values>(deck::Deck("its deck", text), keys, 1, false);
    } catch (const InputError& error) {
      throw InputError(fmt::format("cannot resume from {}, which is not this program's: {}", origin_, error.what()));
    }
  }

  Timeline timeline() const { return Timeline(Parameters(values_)); }

  std::vector<Change> allowed_changes(const std::shared_ptr<const detail::Values>& now) const {
    const std::vector<Change> changes = changes_between(*values_, *now);
    std::string lines;
    std::vector<std::string> keys;
    for (const Change& change : changes) {
      if (is_allowed(change, Parameters(now))) continue;
      lines += fmt::format("\n  {} was {}, and is now {}", change.key, change.before, change.now);
      keys.push_back(change.key);
    }
    if (keys.empty()) return changes;
    throw InputError(fmt::format("cannot resume from {} with a changed deck:{}\n  To go on regardless, add {}={}",
                                 origin_, lines, job_keys.allow_changes.name, fmt::join(keys, ",")));
  }

 private:
  std::string origin_;
  std::shared_ptr<const detail::Values> values_;
};

}  // namespace

bool is_restart_wanted(const deck::Deck& deck) {
  const char* variable = std::getenv(launch::restart_variable);
  if (variable != nullptr && *variable != '\0')
    return deck::Entry{launch::restart_variable, variable, "environment"}.boolean();
  const deck::Entry* entry = deck.find("launch.restart");
  return entry != nullptr && entry->boolean();
}

Beginning plan_restart(const std::shared_ptr<const detail::Values>& values, std::span<const AnyKey> keys,
                       const ResultsFolder& results, storage::Shelf& checkpoints) {
  const std::string folder = results.path();
  if (!results.holds_results()) {
    fmt::print("There are no earlier results in {}, so the run starts at step 0\n", folder);
    return {};
  }

  if (const std::optional<Step> last = results.finished()) {
    const EarlierDeck earlier(results.path(), storage::read_file(results.deck_file()), keys);
    earlier.allowed_changes(values);
    // A program may leave its loop early, and would do so again.
    if (const Timeline timeline{Parameters(values)};
        timeline.ends_by(*last) || timeline.ends_like(earlier.timeline())) {
      fmt::print("The run in {} has already finished, at step {}\n", folder, last->number);
      return {Beginning::Kind::finished_already};
    }
  }

  const std::optional<std::filesystem::path> checkpoint = checkpoints.newest_whole();
  if (!checkpoint) {
    fmt::print("There is no whole checkpoint in {}, so the run starts at step 0\n", folder);
    return {};
  }
  Beginning beginning{Beginning::Kind::resumed, *checkpoint};
  const std::vector<char> stored = storage::Node::open(*checkpoint)["deck"].read<char>();
  const std::string text(stored.begin(), stored.end());
  for (const Change& change : EarlierDeck(*checkpoint, text, keys).allowed_changes(values)) {
    fmt::print("{} changes from {} to {}\n", change.key, change.before, change.now);
    beginning.superseded_deck = text;
  }
  return beginning;
}

}  // namespace rondo::job
