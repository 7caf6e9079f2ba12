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

/// Runs the kernel `visit(offset)` for the nodes of a box. The rows of a grid with one cell along x would be one node
/// long, so it takes those along the first axis that has more.
template <class Visit>
void for_each_offset(const std::string& label, const Layout& layout, const Box& nodes, const Visit& visit) {
  int first = 0;
  while (first < 2 && layout.box.extent(first) == 1 && layout.stride(first + 1) == 1) ++first;
  const int second = (first + 1) % 3;
  const int third = (first + 2) % 3;
  const std::int64_t start = layout.offset(nodes.lo);
  const std::int64_t row = layout.stride(second);
  const std::int64_t plane = layout.stride(third);
  for_each_index(
      label, {{}, {nodes.extent(first), nodes.extent(second), nodes.extent(third)}},
      KOKKOS_LAMBDA(Index3 i) { visit(start + i.y * row + i.z * plane + i.x); });
}

/// The curl at an offset in a field of vectors, with the bits that `Yee`'s slopes give. Such fields share one layout.
class Curl {
 public:
  Curl(const Yee& yee, const Field<Vec3>& field) : values_(field.view().array.data) {
    for (int axis = 0; axis < 3; ++axis) {
      steps_[axis] = yee.step(axis)[axis] * field.patch().layout.stride(axis);
      per_cell_[axis] = 1 / yee.geometry().spacing()[axis];
    }
  }

  KOKKOS_FUNCTION Vec3 ahead(std::int64_t at) const { return of(slope(at, 0), slope(at, 1), slope(at, 2)); }
  KOKKOS_FUNCTION Vec3 behind(std::int64_t at) const {
    return of(slope(at - steps_[0], 0), slope(at - steps_[1], 1), slope(at - steps_[2], 2));
  }

 private:
  KOKKOS_FUNCTION static Vec3 of(Vec3 x, Vec3 y, Vec3 z) { return {y.z - z.y, z.x - x.z, x.y - y.x}; }
  KOKKOS_FUNCTION Vec3 slope(std::int64_t at, int axis) const {
    return (values_[at + steps_[axis]] - values_[at]) * per_cell_[axis];
  }

  const Vec3* values_;
  std::int64_t steps_[3];
  Vec3 per_cell_;
};

/// Adds a multiple of the curl of a field on the edges to one on the faces. At these nodes, it reads the edges of
/// each node and of the next ones.
inline void add_curl(const Yee& yee, const Field<Vec3>& on_edges, double factor, Field<Vec3>& on_faces,
                     const Box& nodes) {
  const Curl curl(yee, on_edges);
  const IndexedArray<Vec3> b = on_faces.view().array;
  for_each_offset(
      "add curl", b.layout, nodes, KOKKOS_LAMBDA(std::int64_t at) { b.data[at] += factor * curl.ahead(at); });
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
