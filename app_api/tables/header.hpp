#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include <rondo/geometry.hpp>

#include "app_api/tables/columns.hpp"

namespace rondo::table {

struct Header {
  /// Returns nothing unless the line names two quantities or more. It may be a comment.
  static std::optional<Header> parse(std::string_view line);

  /// Returns null if no column gives the quantity.
  const Column* find(int quantity) const;
  /// Returns the first quantity that a table for this grid must give, and that this header lacks.
  std::optional<int> first_missing(const Geometry& geometry) const;

  char separator;
  std::vector<Column> columns;
  bool is_commented = false;
  std::int64_t line = 0;
  /// This is the line of the row of units, or that of the header if there is no such row.
  std::int64_t last_line = 0;
};

/// Finds the header among the titles and comments above the first row. Refuses one that could be misread.
Header read_header(const std::filesystem::path& file, const Geometry& geometry);

}  // namespace rondo::table
