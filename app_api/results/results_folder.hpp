#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <rondo/key.hpp>
#include <rondo/step.hpp>

#include "app_api/results/folder_lock.hpp"
#include "launch/deck/deck.hpp"

namespace rondo::job {

/// The folder that a run writes to. Once the run has the folder open, it stays with that folder whatever becomes of the
/// path. All but `path` is for rank 0.
class ResultsFolder {
 public:
  /// The folder is `output.directory`, or else has a name that tells the runs of a scan apart.
  ResultsFolder(const Parameters& parameters, const deck::Deck& deck, bool is_restart);

  /// On rank 0, this follows a folder that is renamed.
  const std::filesystem::path& path();
  /// The folder is open after `claim` has found results, and after the folder has been opened.
  const storage::Folder& folder() const { return *folder_; }
  bool holds_results() const;

  /// Refuses a folder that the run could not or should not take, and locks earlier results, so that a second run is
  /// refused before its set-up. For `--check` it changes nothing.
  void claim(const Parameters& parameters, bool is_check);
  /// Refuses earlier results that `open_afresh` could not move.
  void require_movable(const Parameters& parameters) const;

  /// Moves earlier results aside and says so, then makes the folder and saves the deck in it.
  void open_afresh(std::string resolved_deck);
  /// Takes over the results that are there, for a run that resumes, and saves the deck among them.
  void reopen(std::string resolved_deck);
  /// Brings back the lock if it was removed, and the deck if it was removed or changed. Throws if the folder is gone or
  /// is another run's by now.
  void repair();

  void mark_finished(const Step& last) const;

  struct Finished {
    Step last;
    std::string resolved_deck;
  };
  /// Returns the run that is in the folder, if that has finished and has its deck and its history.
  std::optional<Finished> finished() const;

 private:
  void move_results_aside(const std::filesystem::path& real);
  [[noreturn]] void refuse(const Parameters& parameters, std::string_view obstacle) const;

  std::filesystem::path named_path_;
  std::filesystem::path current_path_;
  std::optional<storage::Folder> folder_;
  FolderLock lock_;
  std::string resolved_deck_;
};

}  // namespace rondo::job
