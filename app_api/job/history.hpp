#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rondo::job {

/// The table in history.csv, or in the file of an array. Each row is in the file before the next step begins, and the
/// file holds only whole rows.
class History {
 public:
  /// The file is made with the first row.
  explicit History(std::filesystem::path file) : file_(std::move(file)) {}

  /// Sets a cell of the next row. Columns come in the order in which they were first set.
  void set(std::string_view column, double value);

  /// Sets the cells of a table whose columns are 0, 1, 2...
  void set_numbered(std::span<const double> values);

  void write_row(std::int64_t step, double time);

  const std::filesystem::path& file() const { return file_; }
  bool has_rows() const { return stream_.is_open(); }
  /// Makes the file what it once was, and goes on from there.
  void restore(const std::string& text);

 private:
  void rewrite_with_new_columns();
  void start_file(const std::string& text);

  std::filesystem::path file_;
  std::ofstream stream_;
  std::uintmax_t bytes_written_ = 0;
  std::vector<std::string> columns_;
  std::size_t columns_written_ = 0;
  std::vector<double> row_;
};

}  // namespace rondo::job
