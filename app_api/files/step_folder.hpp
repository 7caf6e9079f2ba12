#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "app_api/files/folder.hpp"

namespace rondo::storage {

/// Returns the file name of a checkpoint or a snapshot.
std::string file_name_of_step(std::int64_t step);

/// The newest step comes first.
using FilesByStep = std::map<std::int64_t, std::string, std::greater<>>;

/// Lists the steps' files in a folder. Their names end in `extension`.
FilesByStep files_of_steps(const Folder& folder, std::string_view extension = "");

/// A subfolder of the results with a file for each of some steps: the snapshots or the checkpoints. Only rank 0 uses
/// it.
class StepFolder {
 public:
  explicit StepFolder(std::string name) : name_(std::move(name)) {}

  /// Takes over the folder of the run that is resumed, if that has one.
  void adopt(const Folder& results) { folder_ = results.find_subfolder(name_); }
  /// Makes the folder if it is absent. Throws if one with other files of steps has taken its place.
  const Folder& open_for_writing(const Folder& results);
  /// If the folder is no longer under its name, says so and lets go of it.
  void notice_loss(const Folder& results);
  /// Whether a folder that it let go of had been removed, and not just moved.
  bool was_removed() const { return was_removed_; }

  /// Lists the steps' files in the folder that was adopted or opened.
  FilesByStep files(std::string_view extension = "") const {
    return folder_ ? files_of_steps(*folder_, extension) : FilesByStep();
  }
  const Folder& folder() const { return *folder_; }

 private:
  std::string name_;
  std::optional<Folder> folder_;
  bool was_removed_ = false;
};

}  // namespace rondo::storage
