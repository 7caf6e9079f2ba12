#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace rondo::launch {

/// The table of a scan. A run's row has the values of the scanned keys, the last row of its history, its status and its
/// results folder. The histories may differ in their columns.
class FinalValues {
 public:
  explicit FinalValues(std::vector<std::string> keys) : keys_(std::move(keys)) {}

  /// Rows are numbered from 0 in the order in which they are added.
  void add_run(std::vector<std::string> key_values, std::filesystem::path results);
  /// Takes the last row of the run's history. Returns false if that cannot be read.
  bool set_finished(std::size_t row);
  void set_status(std::size_t row, std::string status) { rows_[row].status = std::move(status); }

  /// Replaces the file whole, or throws and leaves it as it was.
  void write(const std::filesystem::path& file) const;

 private:
  struct Row {
    std::vector<std::string> key_values;
    std::filesystem::path results;
    std::string status = "unfinished";
    std::map<std::string, std::string> values = {};
  };

  std::vector<std::string> keys_;
  std::vector<std::string> columns_{"step", "time"};
  std::vector<Row> rows_;
};

}  // namespace rondo::launch
