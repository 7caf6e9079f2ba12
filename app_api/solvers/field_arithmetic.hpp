#pragma once

#include <rondo/field.hpp>

namespace rondo::detail {

/// Sets `result` to `factor` times the field, on the rank's own nodes. The two may be one.
template <class T>
void set_multiple(Field<T>& result, double factor, const Field<T>& field) {
  const FieldView<const T> values = field.view();
  const FieldView<T> results = result.view();
  for_each_index(
      "set multiple", result.grid().nodes(), KOKKOS_LAMBDA(Index3 node) { results(node) = values(node) * factor; });
}

/// Adds `factor` times the field to `result`, on the rank's own nodes.
template <class T>
void add_multiple(Field<T>& result, double factor, const Field<T>& field) {
  const FieldView<const T> values = field.view();
  const FieldView<T> results = result.view();
  for_each_index(
      "add multiple", result.grid().nodes(), KOKKOS_LAMBDA(Index3 node) { results(node) += values(node) * factor; });
}

/// The integral of a product. Collective.
inline double inner_product(const Field<double>& first, const Field<double>& second) {
  const FieldView<const double> a = first.view();
  const FieldView<const double> b = second.view();
  return integrate(first.grid(), KOKKOS_LAMBDA(Index3 node) { return a(node) * b(node); });
}

}  // namespace rondo::detail
