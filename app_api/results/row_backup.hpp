#pragma once

#include <string>

#include "app_api/results/csv_rows.hpp"

namespace rondo::job {

/// The run's own copy of a table's rows, which nothing outside it can change. The latest rows are in memory, and the
/// others in a file without a name in the results folder.
class RowBackup {
 public:
  /// `table_file` is the name of the file that these rows are a copy of.
  explicit RowBackup(std::string table_file) : table_file_(std::move(table_file)) {}

  void add(const storage::Folder& results, std::string_view row);
  /// Passes on the rows from `offset` on, and returns the offset after the last.
  off_t read_from(off_t offset, const TakeRow& take) const;

 private:
  void move_to_file(const storage::Folder& results);

  std::string table_file_;
  Descriptor file_;
  off_t bytes_in_file_ = 0;
  std::string latest_;
};

}  // namespace rondo::job
