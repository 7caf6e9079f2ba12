#pragma once

#include <boost/crc.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "app_api/files/folder.hpp"

// These helpers read and write the rows of a table as lines of text. A row has no line end here, and is the same row
// with any number of unrecorded cells at its end, since a new column adds one to every earlier row.

namespace rondo::job {

using TakeRow = std::function<void(std::string_view)>;

std::string_view without_unrecorded_cells(std::string_view row);
/// Returns the row with a line end, padded with unrecorded cells to so many in all.
std::string as_line(std::string_view row, std::size_t cells);

/// Tells whether rows that are read back are those that were written.
class RowChecksum {
 public:
  void add(std::string_view row);
  std::int64_t rows() const { return rows_; }
  std::uint32_t value() const { return crc_.checksum(); }
  bool operator==(const RowChecksum& other) const { return rows_ == other.rows_ && value() == other.value(); }

 private:
  std::int64_t rows_ = 0;
  boost::crc_32_type crc_;
};

/// Passes on the whole lines of the text.
void for_each_line(std::string_view text, const TakeRow& take);
/// Passes on at most `count` whole lines from `offset` on, and returns the offset after them.
off_t read_rows(const Descriptor& file, off_t offset, std::int64_t count, std::string_view what, const TakeRow& take);

/// Appends many lines to a file in few writes.
class LineWriter {
 public:
  LineWriter(const Descriptor& file, std::string what) : file_(file), what_(std::move(what)) {}

  void add(std::string_view line);
  /// The last lines are written only by a call to this.
  void flush();

 private:
  const Descriptor& file_;
  std::string what_;
  std::string lines_;
};

/// Whether the name is made of what a deck allows in its keys, and so can be that of a file.
bool is_plain_name(std::string_view name);
/// A table may be named FOLDER/NAME. These turn such a name into one without a slash, and back.
std::string flat_name(std::string name);
std::string name_from_flat(std::string name);

/// Returns the name of the row log: the file beside the checkpoints that holds the earlier rows of the table `name`.
/// Each checkpoint appends to it.
std::string row_log_of(std::string_view name);

/// Returns the text as one cell, in quotes if it needs them.
std::string as_csv_cell(std::string_view text);

}  // namespace rondo::job
