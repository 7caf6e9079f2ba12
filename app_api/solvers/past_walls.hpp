#pragma once

#include <rondo/shape.hpp>

namespace rondo::detail {

/// Continues a field in straight lines for one place beyond each wall, which is as far as shapes of order 2 and 3
/// reach.
inline void extend_past_walls(Field<Vec3>& field, Centring centring) {
  if (field.grid().spec().halo < halo_for_shape(2)) return;
  const Geometry& geometry = field.grid().geometry();
  const FieldView<Vec3> values = field.view();
  for (const Face face : all_faces) {
    const int axis = axis_of(face);
    Index3 inward;
    inward[axis] = is_high(face) ? -1 : 1;
    for (int component = 0; component < 3 && geometry.has_walls(axis); ++component) {
      const int place =
          !is_high(face) ? -1 : geometry.cells()[axis] + (is_staggered(centring, component, axis) ? 0 : 1);
      for_each_index(
          "extend past wall", intersection(values.box, values.box.with(axis, place, place + 1)),
          KOKKOS_LAMBDA(Index3 node) {
            values(node)[component] = 2 * values(node + inward)[component] - values(node + inward + inward)[component];
          });
    }
  }
}

}  // namespace rondo::detail
