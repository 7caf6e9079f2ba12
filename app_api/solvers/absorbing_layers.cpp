#include "app_api/solvers/absorbing_layers.hpp"

#include <fmt/format.h>

#include <rondo/constants.hpp>

#include "app_api/grid/grid_keys.hpp"

namespace rondo::detail {
namespace {

/// How a memory fades in one layer over one step.
class Fading {
 public:
  Fading(const Geometry& geometry, Face face, int cells, double dt)
      : inner_edge_(is_high(face) ? geometry.cells()[axis_of(face)] - cells : cells),
        per_cell_((is_high(face) ? 1.0 : -1.0) / cells),
        // The usual optimum for a cubic profile.
        deepest_(3.2 * constants::c * dt / geometry.spacing()[axis_of(face)]),
        // Without this, static fields would never settle. Waves up to 60 times the domain's length are still damped.
        shift_(0.1 * constants::c * dt / (geometry.hi() - geometry.lo())[axis_of(face)]) {}

  /// `place` is along the layer's axis, in cells.
  KOKKOS_FUNCTION Vec3 operator()(Vec3 memory, Vec3 slopes, double place) const {
    const double depth = fmin(fmax((place - inner_edge_) * per_cell_, 0.0), 1.0);
    const double damping = deepest_ * depth * depth * depth;
    const double kept = exp(-(damping + shift_));
    return kept * memory + damping / (damping + shift_) * (kept - 1) * slopes;
  }

 private:
  double inner_edge_;
  double per_cell_;
  double deepest_;
  double shift_;
};

}  // namespace

AbsorbingLayers::AbsorbingLayers(const Grid& grid, int cells) : grid_(grid), cells_(cells) {
  for (const Face face : all_faces) {
    const int axis = axis_of(face);
    if (grid.geometry().boundary(face) != Boundary::absorbing || memories_[axis]) continue;
    if (cells < 1 || outside().extent(axis) < 1) {
      throw Error(fmt::format("absorbing layers of {} cells do not fit into the {} along {}", cells,
                              grid.geometry().cells()[axis], axis_names[axis]));
    }
    memories_[axis].emplace(Memories{{grid, fmt::format("electric memory {}", axis_names[axis])},
                                     {grid, fmt::format("magnetic memory {}", axis_names[axis])}});
  }
}

void AbsorbingLayers::store_in(Checkpoint& checkpoint) {
  for (std::optional<Memories>& memories : memories_) {
    if (!memories) continue;
    memories->electric.store_in(checkpoint);
    memories->magnetic.store_in(checkpoint);
  }
}

Box AbsorbingLayers::outside() const {
  Box nodes{{}, grid_.geometry().nodes()};
  for (const Face face : all_faces) {
    if (grid_.geometry().boundary(face) != Boundary::absorbing) continue;
    if (is_high(face)) {
      nodes.hi[axis_of(face)] -= cells_;
    } else {
      nodes.lo[axis_of(face)] += cells_;
    }
  }
  return nodes;
}

Box AbsorbingLayers::layer(Face face, const Box& nodes) const {
  if (grid_.geometry().boundary(face) != Boundary::absorbing) return {};
  const int axis = axis_of(face);
  return intersection(nodes, is_high(face) ? nodes.with(axis, grid_.geometry().cells()[axis] - cells_, nodes.hi[axis])
                                           : nodes.with(axis, nodes.lo[axis], cells_));
}

void AbsorbingLayers::correct_magnetic(const Yee& yee, const Field<Vec3>& electric, Field<Vec3>& magnetic, double dt) {
  const FieldView<const Vec3> e = electric.view();
  const FieldView<Vec3> b = magnetic.view();
  for (const Face face : all_faces) {
    const int axis = axis_of(face);
    if (!memories_[axis]) continue;
    const FieldView<Vec3> memory = memories_[axis]->electric.view();
    const Fading fade(grid_.geometry(), face, cells_, dt);
    for_each_index(
        "absorb magnetic", layer(face, magnetic_nodes(grid_)), KOKKOS_LAMBDA(Index3 node) {
          memory(node) = fade(memory(node), yee.ahead(e, node, axis), node[axis] + 0.5);
          b(node) -= dt * curl_part(axis, memory(node));
        });
  }
}

void AbsorbingLayers::correct_electric(const Yee& yee, const Field<Vec3>& magnetic, Field<Vec3>& electric, double dt) {
  const FieldView<const Vec3> b = magnetic.view();
  const FieldView<Vec3> e = electric.view();
  for (const Face face : all_faces) {
    const int axis = axis_of(face);
    if (!memories_[axis]) continue;
    const FieldView<Vec3> memory = memories_[axis]->magnetic.view();
    const Fading fade(grid_.geometry(), face, cells_, dt);
    for_each_index(
        "absorb electric", layer(face, grid_.nodes()), KOKKOS_LAMBDA(Index3 node) {
          memory(node) = fade(memory(node), yee.behind(b, node, axis), node[axis]);
          const Vec3 change = constants::c * constants::c * dt * curl_part(axis, memory(node));
          for (int component = 0; component < 3; ++component) {
            if (yee.is_free(node, component)) e(node)[component] += change[component];
          }
        });
  }
}

}  // namespace rondo::detail
