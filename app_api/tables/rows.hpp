#pragma once

#include "app_api/tables/header.hpp"
#include "app_api/tables/lines.hpp"

namespace rondo::table {

/// Goes through the rows below a header, past comments and empty rows. Refuses a row whose cells do not line up.
class Rows {
 public:
  /// `header` must outlive this object.
  Rows(const std::filesystem::path& file, const Header& header);

  /// Moves to the next row, and tells whether there is one.
  bool advance();
  /// Returns the row's cell in a column of the header.
  std::string_view cell(std::size_t column) const { return column < cells_.size() ? cells_[column] : ""; }
  const Lines& lines() const { return lines_; }

 private:
  bool is_header_again() const;
  void check_length() const;
  void refuse_summary() const;

  const Header& header_;
  Lines lines_;
  Cells cells_;
  bool has_begun_ = false;
};

}  // namespace rondo::table
