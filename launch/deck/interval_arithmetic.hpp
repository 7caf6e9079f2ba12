#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>

// Interval arithmetic with first derivatives, for every operator and function of a deck's expressions. Rounding is not
// directed, so the bounds hold only to within round-off.

namespace rondo::deck {

struct Interval {
  double lo = 0;
  double hi = 0;

  double width() const { return hi - lo; }
  double magnitude() const { return -lo > hi ? -lo : hi; }
};

/// Stands for infinity in a bound. Its square is finite, so no operation on bounds gives NaN.
inline constexpr double unbounded = 1e150;

/// A function over a box of x, y, z and t.
struct Enclosure {
  /// Holds every value in the box.
  Interval value{};
  /// The value at the centre of the box.
  double centre = 0;
  /// Holds the slope along each variable times the box's width along it. A jump counts as a very steep slope.
  std::array<Interval, 4> change{};
};

/// Encloses the result of an operator or a function, given its arguments.
using IntervalOperation = std::function<Enclosure(std::span<const Enclosure> arguments)>;

/// Returns the operation of a `Term` with this name, or null.
IntervalOperation interval_operation(std::string_view name);

}  // namespace rondo::deck
