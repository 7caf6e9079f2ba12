#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "app_api/files/checksum.hpp"
#include "app_api/files/hdf5.hpp"
#include "app_api/files/step_folder.hpp"

namespace rondo::storage {

/// The checkpoints of a results folder. Only rank 0 uses it.
class CheckpointFolder : public StepFolder {
 public:
  CheckpointFolder() : StepFolder("checkpoints") {}

  std::filesystem::path path_of(std::int64_t step) const { return folder().path() / file_name_of_step(step); }
  Hdf5Object open(std::int64_t step) const;

  /// These return the step of the newest whole checkpoint. They print a line for each torn or corrupt one that it
  /// passes over.
  std::optional<std::int64_t> newest_whole(const CrcOfFile& crc_of);
  std::optional<std::int64_t> newest_whole_before(std::int64_t limit, const CrcOfFile& crc_of);
  /// Removes the torn checkpoints that were passed over, and renames the corrupt ones, so that no later run meets them.
  void set_aside_damaged();

 private:
  void pass_over(const std::string& name, std::string_view reason) const;

  std::vector<std::string> damaged_;
};

/// Removes the checkpoints up to `step` but for the newest `most`. Call it once that of `step` is safe on disk.
void remove_old_checkpoints(const Folder& folder, std::int64_t step, int most);

}  // namespace rondo::storage
