#pragma once

#include <memory>
#include <optional>
#include <span>

#include "app_api/keys/key_values.hpp"
#include "app_api/results/results_folder.hpp"
#include "app_api/results/saved_table.hpp"
#include "app_api/storage/checkpoint_folder.hpp"

namespace rondo::job {

/// Whether the launcher, the environment or the deck asks for a restart.
bool is_restart_wanted(const deck::Deck& deck);

/// Marks a checkpoint whose step has its rows only because `time.steps` ended the run there.
inline constexpr const char* closing_row_attribute = "closing_row";

/// How a run begins. Only rank 0 has more than the `kind`.
struct StartPlan {
  enum class Kind { afresh, resumed, finished_already };

  Kind kind = Kind::afresh;
  /// A run that resumes does so from the checkpoint of this step.
  std::int64_t step = 0;
  std::vector<SavedTable> tables{};
  /// This is the deck of the earlier run, if its physics differs as the user has allowed.
  std::optional<std::string> superseded_deck{};
};

/// Looks at the earlier results and says what it will do, but changes nothing. Throws an `InputError` for a deck that
/// differs from theirs in a way that is not allowed. A run that resumes takes over their `checkpoints`. Only rank 0
/// calls this.
StartPlan plan_restart(const std::shared_ptr<const detail::KeyValues>& values, std::span<const AnyKey> keys,
                       ResultsFolder& results, storage::CheckpointFolder& checkpoints,
                       const storage::CrcOfFile& crc_of);

}  // namespace rondo::job
