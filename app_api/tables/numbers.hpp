#pragma once

#include <optional>
#include <string_view>

namespace rondo::table {

/// Returns the value of a cell in a file with this decimal mark, which is a point or a comma. The other of the two, a
/// blank or an apostrophe may group thousands. It is empty unless the cell is such a number, and finite.
std::optional<double> read_number(std::string_view cell, char decimal_mark);

/// What a cell means with either mark.
struct NumberReadings {
  explicit NumberReadings(std::string_view cell)
      : with_point(read_number(cell, '.')), with_comma(read_number(cell, ',')) {}

  /// Returns the decimal mark, if the cell is a number with only one of them.
  std::optional<char> settled_mark() const {
    if (with_point.has_value() == with_comma.has_value()) return std::nullopt;
    return with_point ? '.' : ',';
  }

  std::optional<double> with_point;
  std::optional<double> with_comma;
};

}  // namespace rondo::table
