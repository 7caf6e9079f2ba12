#include <rondo/constants.hpp>
#include <rondo/poisson.hpp>

#include "app_api/grid/decomposition.hpp"

namespace rondo {
namespace {

/// Sets the right-hand side. The stencil of a node beside a wall reaches a known potential, which joins the charge.
void set_source(const Field<double>& charge_density, const WallPotentials& walls, Field<double>& source) {
  const Geometry& geometry = source.grid().geometry();
  const Box nodes = source.grid().nodes();
  const FieldView<const double> rho = charge_density.view();
  const FieldView<double> values = source.view();
  for_each_index("source", nodes, KOKKOS_LAMBDA(Index3 node) { values(node) = rho(node) * (1 / constants::epsilon0); });

  const auto add_wall = [&](int axis, int beside, double potential) {
    const double term = potential / (geometry.spacing()[axis] * geometry.spacing()[axis]);
    for_each_index(
        "wall source", intersection(nodes, nodes.with(axis, beside, beside + 1)),
        KOKKOS_LAMBDA(Index3 node) { values(node) += term; });
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (!geometry.has_walls(axis)) continue;
    add_wall(axis, 1, walls.lo[axis]);
    add_wall(axis, geometry.cells()[axis] - 1, walls.hi[axis]);
  }
}

void set_walls(const WallPotentials& walls, Field<double>& potential) {
  const Geometry geometry = potential.grid().geometry();
  const FieldView<double> phi = potential.view();
  for (const Box& wall : detail::walls_of(potential.grid().nodes(), geometry)) {
    for_each_index(
        "wall potential", wall, KOKKOS_LAMBDA(Index3 node) {
          double sum = 0;
          int count = 0;
          for (int axis = 0; axis < 3; ++axis) {
            if (!geometry.on_wall(node, axis)) continue;
            sum += node[axis] == 0 ? walls.lo[axis] : walls.hi[axis];
            ++count;
          }
          phi(node) = sum / count;
        });
  }
}

}  // namespace

Poisson::Poisson(const Grid& grid, const WallPotentials& walls)
    : fft_(grid, Wavenumbers::finite_difference), walls_(walls) {}

void Poisson::solve(const Field<double>& charge_density, Field<double>& potential) {
  if (charge_density.grid() != potential.grid()) {
    throw Error("the fields " + charge_density.name() + " and " + potential.name() + " are on different grids");
  }
  set_source(charge_density, walls_, potential);
  fft_.filter(potential, KOKKOS_LAMBDA(Vec3 k) { return dot(k, k) > 0 ? 1 / dot(k, k) : 0; });
  set_walls(walls_, potential);
  potential.fill_halo();
}

}  // namespace rondo
