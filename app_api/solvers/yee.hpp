#pragma once

#include <rondo/electrodes.hpp>

namespace rondo::detail {

/// Differences on the Yee grid, for use in kernels. Along an axis that is not resolved they are zero.
class Yee {
 public:
  Yee(const Grid& grid, const ElectrodeView& electrodes) : geometry_(grid.geometry()), electrodes_(electrodes) {
    for (int axis = 0; axis < 3; ++axis) {
      steps_[axis][axis] = geometry_.resolved(axis) ? 1 : 0;
      per_cell_[axis] = 1 / geometry_.spacing()[axis];
    }
  }

  KOKKOS_FUNCTION const Geometry& geometry() const { return geometry_; }
  KOKKOS_FUNCTION Index3 step(int axis) const { return steps_[axis]; }

  /// The slope of the values from `node` to the next, or from the one before to `node`.
  template <class T>
  KOKKOS_FUNCTION auto ahead(const FieldView<T>& field, Index3 node, int axis) const {
    return (field(node + steps_[axis]) - field(node)) * per_cell_[axis];
  }
  template <class T>
  KOKKOS_FUNCTION auto behind(const FieldView<T>& field, Index3 node, int axis) const {
    return ahead(field, node - steps_[axis], axis);
  }

  /// Whether the edge from a node along an axis lies inside the domain, and not within a conductor or an electrode.
  KOKKOS_FUNCTION bool is_free(Index3 node, int axis) const {
    return is_inside(node, axis) && !geometry_.on_wall(node, (axis + 1) % 3) &&
           !geometry_.on_wall(node, (axis + 2) % 3) &&
           (electrodes_.count() == 0 || electrodes_.at_node(node) < 0 || electrodes_.at_node(node + steps_[axis]) < 0);
  }

  KOKKOS_FUNCTION bool is_inside(Index3 node, int axis) const { return node[axis] < geometry_.cells()[axis]; }

 private:
  Geometry geometry_;
  ElectrodeView electrodes_;
  Index3 steps_[3];
  Vec3 per_cell_;
};

/// The part of a cell's volume that one component at a node stands for.
KOKKOS_INLINE_FUNCTION double share_of_cell(const Geometry& geometry, Centring centring, int component, Index3 node) {
  double share = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (!geometry.on_wall(node, axis)) continue;
    share *= !is_staggered(centring, component, axis) ? 0.5 : node[axis] == 0 ? 1 : 0;
  }
  return share;
}

/// What the slopes along one axis add to a curl.
KOKKOS_INLINE_FUNCTION Vec3 curl_part(int axis, Vec3 slopes) {
  Vec3 part;
  part[(axis + 1) % 3] = -slopes[(axis + 2) % 3];
  part[(axis + 2) % 3] = slopes[(axis + 1) % 3];
  return part;
}

/// Each rank advances the magnetic field in as much of its halo as it can, so only the electric field is exchanged.
inline Box magnetic_nodes(const Grid& grid) {
  Box box = grid.stored_nodes();
  for (int axis = 0; axis < 3; ++axis) box.hi[axis] -= grid.geometry().resolved(axis) ? 1 : 0;
  return box;
}

/// Adds a multiple of the curl of a field on the edges to one on the faces. At these nodes, it reads the edges of
/// each node and of the next ones.
inline void add_curl(const Yee& yee, const Field<Vec3>& on_edges, double factor, Field<Vec3>& on_faces,
                     const Box& nodes) {
  const FieldView<const Vec3> e = on_edges.view();
  const FieldView<Vec3> b = on_faces.view();
  for_each_index(
      "add curl", nodes, KOKKOS_LAMBDA(Index3 node) {
        const Vec3 x = yee.ahead(e, node, 0);
        const Vec3 y = yee.ahead(e, node, 1);
        const Vec3 z = yee.ahead(e, node, 2);
        b(node) += factor * Vec3{y.z - z.y, z.x - x.z, x.y - y.x};
      });
}

/// Subtracts the slopes of a potential, whose halo is filled, from a field on the rank's own edges.
inline void subtract_gradient(const Yee& yee, const Field<double>& potential, Field<Vec3>& on_edges) {
  const FieldView<const double> phi = potential.view();
  const FieldView<Vec3> e = on_edges.view();
  for_each_index(
      "subtract gradient", on_edges.grid().nodes(), KOKKOS_LAMBDA(Index3 node) {
        for (int axis = 0; axis < 3; ++axis)
          e(node)[axis] -= yee.is_inside(node, axis) ? yee.ahead(phi, node, axis) : 0;
      });
}

}  // namespace rondo::detail
