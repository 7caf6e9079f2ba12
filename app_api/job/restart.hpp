#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "app_api/job/results_folder.hpp"
#include "app_api/job/values.hpp"
#include "app_api/storage/shelf.hpp"

namespace rondo::job {

/// Whether the launcher, the environment or the deck asks for a restart.
bool is_restart_wanted(const deck::Deck& deck);

/// How a run begins. Only rank 0 has more than the `kind`.
struct Beginning {
  enum class Kind { afresh, resumed, finished_already };

  Kind kind = Kind::afresh;
  std::filesystem::path checkpoint{};
  /// The deck of the earlier run, if its physics differs as the user has allowed.
  std::optional<std::string> superseded_deck{};
};

/// Looks at the earlier results and says what it will do, but changes nothing. Throws an `InputError` for a deck that
/// differs from theirs in a way that is not allowed. For rank 0.
Beginning plan_restart(const std::shared_ptr<const detail::Values>& values, std::span<const AnyKey> keys,
                       const ResultsFolder& results, storage::Shelf& checkpoints);

}  // namespace rondo::job
