#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <rondo/field_solver.hpp>

namespace rondo {

namespace detail {

/// The values of a field on the rank's own nodes. A patch without data stands for zeros.
struct FieldValues {
  Patch patch{};
  /// This keeps alive a field that was made for the occasion.
  std::shared_ptr<const void> owner{};
};

}  // namespace detail

/// A field that a `Probe` or an `Average` reads.
struct MeasuredField {
  using Parts = std::vector<detail::FieldValues>;

  MeasuredField() = default;

  /// The field must stay where it is for as long as it is measured. `unit_text` labels a probe's plots.
  template <class T>
    requires std::is_same_v<T, double> || std::is_same_v<T, Vec3>
  MeasuredField(const Field<T>& field, FieldLabel field_label = {}, std::string unit_text = {})
      : label(std::move(field_label)),
        unit(std::move(unit_text)),
        width(field.patch().width),
        part_widths{width},
        read([&field] { return Parts{{field.patch()}}; }) {
    if (label.name.empty()) label.name = field.name();
    label.centring = detail::stated_or(label.centring, field.centring());
  }

  /// Returns the field as it is now. Collective.
  detail::FieldValues now() const { return from(read()); }
  /// Returns the field that has these parts. Collective.
  detail::FieldValues from(const Parts& parts) const { return combine ? combine(parts) : parts.front(); }

  FieldLabel label;
  std::string unit;
  /// This is 1 for a scalar and 3 for a vector.
  int width = 1;
  /// A field is its only part, or a function of several, as a temperature is of a species' moments. An average is taken
  /// of the parts.
  std::vector<int> part_widths;
  std::function<Parts()> read;
  std::function<detail::FieldValues(const Parts&)> combine;
};

/// Returns one of a plasma's fields by its name in a deck: phi, E, B, J, rho, or a species' NAME.density, NAME.flux or
/// NAME.temperature. Throws an `InputError` if there is none. The species and the solver must outlive it.
MeasuredField plasma_field(std::string_view name, const Grid& grid, std::span<const Species> species,
                           const FieldSolver& solver);

}  // namespace rondo
