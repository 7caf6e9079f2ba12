#pragma once

#include <rondo/measured_field.hpp>

// The moments of a species on the nodes, as parts of a `MeasuredField`. All of these are collective.

namespace rondo::detail {

/// Makes a field of doubles or Vec3, lets `fill` set it, and returns its values.
template <class T, class Fill>
FieldValues new_values(const Grid& grid, const std::string& name, const Fill& fill) {
  const auto field = std::make_shared<Field<T>>(grid, name);
  fill(*field);
  return {field->patch(), field};
}

FieldValues density_of(const Species& species);
FieldValues flux_of(const Species& species, const Surroundings& around);

/// Returns the densities of the weight, and of the weight times v, u and the products of their components.
MeasuredField::Parts temperature_parts(const Species& species, const Surroundings& around);
/// Returns the temperature in the frame of the mean velocity, in K, which is 0 where there are no particles.
FieldValues temperature_from(const MeasuredField::Parts& parts, const Grid& grid, double mass);

}  // namespace rondo::detail
