#pragma once

#include <string>

#include "app_api/files/hdf5.hpp"
#include "app_api/results/csv_rows.hpp"

namespace rondo::job {

/// A table as it was at a checkpoint. The checkpoint holds the header and the latest rows, and knows the earlier rows
/// by their number and checksum. Those are in the table's row log, and in the table's own file.
class SavedTable {
 public:
  /// `latest_rows` are whole lines.
  static void save(const storage::Hdf5Object& tables, const std::string& name, const std::string& header,
                   const RowChecksum& earlier_rows, const std::string& latest_rows);
  /// Whether there is such a table, and its last row is of this step.
  static bool ends_with_step(const storage::Hdf5Object& tables, const std::string& name, std::int64_t step);

  SavedTable(const storage::Hdf5Object& tables, std::string name, const storage::Folder& results,
             const storage::Folder& checkpoints);

  const std::string& name() const { return name_; }
  const std::string& header() const { return header_; }
  /// Whether neither the row log nor the table's own file has the earlier rows. The table then has only the latest.
  bool has_lost_rows() const { return earlier_rows_ > 0 && !earlier_file_; }

  /// Drops the last row, if it is of this step. A `ResultTable` keeps it, since its rows do not depend on where a run
  /// ends.
  void drop_row_of(std::int64_t step);
  void for_each_row(const TakeRow& take) const;

 private:
  void look_for_earlier_rows(const storage::Folder& folder, const std::string& file_name, int header_lines,
                             std::uint32_t checksum);

  std::string name_;
  std::string header_;
  std::string latest_rows_;
  std::int64_t earlier_rows_ = 0;
  Descriptor earlier_file_;
  off_t first_row_ = 0;
  std::string what_;
};

}  // namespace rondo::job
