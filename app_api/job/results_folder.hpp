#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include <rondo/job.hpp>

#include "app_api/job/folder_lock.hpp"
#include "launch/deck/deck.hpp"

namespace rondo::job {

/// Where a run writes. All but `path` is for rank 0.
class ResultsFolder {
 public:
  /// `output.directory`, or else a name that tells the runs of a scan apart.
  ResultsFolder(const Parameters& parameters, const deck::Deck& deck);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path deck_file() const;
  bool holds_results() const;

  /// Refuses a folder that the run could not or should not take. It changes nothing.
  void check(const Parameters& parameters) const;
  /// Locks earlier results, if there are any, so that a second run is refused before its set-up.
  void claim();

  /// Moves earlier results to `folder.N` and says so, then makes the folder and saves the deck in it.
  void open_afresh(std::string_view resolved_deck);
  /// For a run that goes on from the results that are there.
  void reopen(std::string_view resolved_deck);

  void mark_finished(const Step& last) const;
  /// The last step of the run that is there, if that has finished.
  std::optional<Step> finished() const;

 private:
  std::filesystem::path path_;
  FolderLock lock_;
};

}  // namespace rondo::job
