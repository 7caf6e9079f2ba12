#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

// The heading of a table's column names a quantity and its unit.

namespace rondo::table {

/// A quantity is known by its index in this list.
inline constexpr std::array<std::string_view, 7> quantity_names{"x", "y", "z", "ux", "uy", "uz", "weight"};
inline constexpr int first_momentum = 3;
inline constexpr int weight_quantity = 6;

constexpr bool is_position(int quantity) { return quantity < first_momentum; }
constexpr bool is_momentum(int quantity) { return !is_position(quantity) && quantity != weight_quantity; }

/// Returns the size of a unit in SI units, or nothing if it is no known unit of the quantity.
std::optional<double> size_of_unit(int quantity, std::string_view written);
/// Returns the units that an error message suggests for the quantity.
std::string_view known_units(int quantity);

struct Column {
  explicit Column(std::string_view written);

  /// Whether a column that is not read may have been meant to give this position or momentum.
  bool resembles(int absent) const;
  /// Whether it holds any speed, momentum or energy.
  bool tells_of_motion() const;

  std::string heading;
  /// The name is the heading in lower case, without its unit.
  std::string name;
  /// There is no quantity for a column that is not read.
  std::optional<int> quantity;
  /// The unit is as the file writes it, and empty if the file gives none.
  std::string unit;
};

}  // namespace rondo::table
