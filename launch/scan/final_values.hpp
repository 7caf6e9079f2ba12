#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "launch/scan/scan.hpp"

namespace rondo::launch {

/// The table of a scan. A run's row has the values of the scanned keys, its final values, its status and its
/// results folder. The histories may differ in their columns.
class FinalValues {
 public:
  /// The runs must outlive the table.
  FinalValues(std::vector<std::string> keys, std::span<const ScanRun> runs)
      : keys_(std::move(keys)), runs_(runs), values_(runs.size()) {}

  /// Returns false if the run's history cannot be read.
  bool read(const ScanRun& run);

  /// Replaces the file whole, or throws and leaves it as it was.
  void write(const std::filesystem::path& file) const;

 private:
  std::vector<std::string> keys_;
  std::span<const ScanRun> runs_;
  std::vector<std::string> columns_{"step", "time"};
  /// For each run, by column.
  std::vector<std::map<std::string, std::string>> values_;
};

}  // namespace rondo::launch
