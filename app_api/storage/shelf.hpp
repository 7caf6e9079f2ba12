#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "app_api/storage/hdf5.hpp"

namespace rondo::storage {

/// The name of a checkpoint or a snapshot.
std::string file_name_of_step(std::int64_t step);

using FilesByStep = std::map<std::int64_t, std::filesystem::path, std::greater<>>;

/// Those in the folder that have such a name, followed by `extension`.
FilesByStep files_of_steps(const std::filesystem::path& folder, std::string_view extension = "");

/// The checkpoints of a results folder. For rank 0.
class Shelf {
 public:
  explicit Shelf(const std::filesystem::path& results) : folder_(results / "checkpoints") {}

  std::filesystem::path file_of(std::int64_t step) const { return folder_ / file_name_of_step(step); }
  bool has_any() const { return !files_of_steps(folder_).empty(); }

  /// Prints a line for each torn or corrupt one that it passes over.
  std::optional<std::filesystem::path> newest_whole();
  /// Removes the torn ones that were passed over, and renames the corrupt ones, which then count for nothing.
  void set_aside_damaged();

  /// Has `fill` write a checkpoint. Only when that is safe on disk does it remove those past the newest `most`.
  void add(std::int64_t step, int most, const std::function<void(const Node&)>& fill) const;

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> damaged_;
};

}  // namespace rondo::storage
