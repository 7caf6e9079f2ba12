#include <rondo/accumulator.hpp>

namespace rondo {
namespace {

/// Adds what lies beyond a wall to its mirror image. A flow through the wall changes sign.
void fold_at_wall(const detail::Patch& sums, Centring centring, int axis, int wall) {
  for (int component = 0; component < sums.width; ++component) {
    const int shift = is_staggered(centring, component, axis) ? 1 : 0;
    const Box beyond = wall == 0 ? sums.box.with(axis, sums.box.lo[axis], 0)
                                 : sums.box.with(axis, wall + 1 - shift, sums.box.hi[axis]);
    for_each_index(
        "fold at wall", intersection(beyond, sums.box), KOKKOS_LAMBDA(Index3 node) {
          Index3 image = node;
          image[axis] = 2 * wall - shift - node[axis];
          double& outside = sums.data[sums.box.offset(node) * sums.width + component];
          sums.data[sums.box.offset(image) * sums.width + component] += shift == 0 ? outside : -outside;
          outside = 0;
        });
  }
}

void scale_component(const detail::Patch& sums, const Box& nodes, int component, double factor) {
  for_each_index(
      "scale", nodes,
      KOKKOS_LAMBDA(Index3 node) { sums.data[sums.box.offset(node) * sums.width + component] *= factor; });
}

}  // namespace

template <class T>
Accumulator<T>::Accumulator(Field<T>& density, double cell_bound, Centring centring)
    : density_(density), centring_(centring) {
  // A node hears from 6 cells along each axis at most, and from each of their particles at most twice.
  constexpr double reach = 6 * 6 * 6 * 2;
  rounder_ = density.grid().reproducible() ? detail::rounder_for(reach * cell_bound) : 0;
  density_.clear();
}

template <class T>
Sink<T> Accumulator<T>::sink() const {
  return {density_.patch().data, density_.patch().box, rounder_, Kokkos::DefaultExecutionSpace().concurrency() > 1};
}

template <class T>
void Accumulator<T>::finish() {
  const Geometry& geometry = density_.grid().geometry();
  const Box nodes = density_.grid().nodes();
  const detail::Patch sums = density_.patch();
  const auto for_each_wall = [&](const auto& visit) {
    for (const Face face : all_faces) {
      if (const int axis = axis_of(face); geometry.has_walls(axis))
        visit(axis, is_high(face) ? geometry.cells()[axis] : 0);
    }
  };

  for_each_wall([&](int axis, int wall) { fold_at_wall(sums, centring_, axis, wall); });
  density_.sum_halo();
  for (int component = 0; component < sums.width; ++component) {
    scale_component(sums, nodes, component, 1 / geometry.cell_volume());
    // Each wall leaves a node half of its volume.
    for_each_wall([&](int axis, int wall) {
      if (is_staggered(centring_, component, axis)) return;
      scale_component(sums, intersection(nodes, nodes.with(axis, wall, wall + 1)), component, 2);
    });
  }
}

template class Accumulator<double>;
template class Accumulator<Vec3>;

}  // namespace rondo
