#pragma once

#include <chrono>
#include <map>

#include "app_api/results/history.hpp"
#include "app_api/results/results_folder.hpp"
#include "app_api/storage/checkpoint_folder.hpp"

namespace rondo::job {

/// Everything that a run has open in its results folder. Only rank 0 opens or writes any of it.
class ResultFiles {
 public:
  ResultFiles(const Parameters& parameters, const deck::Deck& deck, bool is_restart)
      : results(parameters, deck, is_restart) {}

  const storage::Folder& folder() const { return results.folder(); }

  /// Brings back what has been removed or replaced in the folder, or throws. This must come before any name in the
  /// folder changes, since the folder may be another run's by now.
  void repair();
  /// Repairs if a second has passed, or if `will_write_rows` and those need new files. Looking at the files costs a
  /// request to the server on a network file system, which is too much for every step.
  void repair_if_due(bool will_write_rows);

  ResultsFolder results;
  History history;
  /// These are the snapshots and each average, by the name of their folder.
  std::map<std::string, storage::StepFolder> series;
  storage::CheckpointFolder checkpoints;

 private:
  std::chrono::steady_clock::time_point last_repair_ = std::chrono::steady_clock::now();
};

}  // namespace rondo::job
