#pragma once

#include <array>
#include <optional>

#include <rondo/particles.hpp>

#include "app_api/tables/rows.hpp"

namespace rondo::table {

/// Gives the particles of a table one by one, and never holds more than a row. Throws an `InputError` that names the
/// line for whatever is not a particle of this domain, or could be read in two ways.
class Reader {
 public:
  Reader(std::filesystem::path file, const Geometry& geometry);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  /// Returns nothing after the last row.
  std::optional<Particle> next();

 private:
  /// A file's decimal mark, and the number that shows it.
  struct DecimalMark {
    char mark;
    std::string cell;
    std::int64_t line;
  };

  double number_in(std::size_t column);
  std::optional<DecimalMark> search_decimal_mark() const;
  double within_walls(double position, int axis) const;
  [[noreturn]] void refuse_cell(std::size_t column, std::string_view reason) const;

  std::filesystem::path file_;
  Geometry geometry_;
  Header header_;
  Rows rows_;
  /// Each quantity has a factor that turns the file's numbers into SI units.
  std::array<double, quantity_names.size()> scales_{};
  std::optional<DecimalMark> decimal_;
  bool has_searched_ = false;
  std::uint64_t count_ = 0;
};

}  // namespace rondo::table
