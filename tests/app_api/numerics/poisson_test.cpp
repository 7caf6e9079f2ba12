#include "tests/app_api/numerics/grids.hpp"

namespace rondo::test {
namespace {

using constants::epsilon0;

double laplacian(const HostField<double>& phi, const Geometry& geometry, Index3 node) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (!geometry.resolved(axis)) continue;
    Index3 step;
    step[axis] = 1;
    sum += (phi(node + step) - 2 * phi(node) + phi(node - step)) / std::pow(geometry.spacing()[axis], 2);
  }
  return sum;
}

double mean_wall_potential(const WallPotentials& walls, const Geometry& geometry, Index3 node) {
  double sum = 0;
  int count = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (!geometry.on_wall(node, axis)) continue;
    sum += (node[axis] == 0 ? walls.lo : walls.hi)[axis];
    ++count;
  }
  return sum / count;
}

TEST(Poisson, SatisfiesTheDifferenceEquationAndTheWalls) {
  on_many_grids([](const Grid& grid) {
    const Geometry& geometry = grid.geometry();
    const WallPotentials walls{.lo = {1, -2, 3}, .hi = {-4, 5, 0.5}};
    const auto source = [](Index3 node) { return 10 * noise(node) + 3; };
    const Field<double> rho = field_of(grid, [&](Index3 node) { return epsilon0 * source(node); });
    Field<double> phi(grid, "phi");

    Poisson(grid, walls).solve(rho, phi);

    double mean_source = 0;
    if (geometry.nodes() == geometry.cells()) {
      mean_source = integral(rho) / epsilon0 / (2 * 3 * 0.5);
      EXPECT_NEAR(integral(phi), 0, 1e-12);
    }
    const HostField host(phi);
    for (const Index3 node : indices_of(grid.nodes())) {
      if (is_on_a_wall(geometry, node)) {
        EXPECT_DOUBLE_EQ(host(node), mean_wall_potential(walls, geometry, node));
      } else {
        EXPECT_NEAR(-laplacian(host, geometry, node), source(node) - mean_source, 1e-10);
      }
    }
  });
}

TEST(Poisson, ConvergesAtSecondOrder) {
  const auto error_with = [](int n) {
    const Grid grid({.cells = {n, n, n}, .hi = {1, 2, 1}, .boundary = {conductor, periodic, conductor}}, world());
    const auto exact = [](Vec3 r) { return std::sin(pi * r.x) * std::cos(pi * r.y) * std::sin(2 * pi * r.z); };
    const Field<double> rho(grid, "rho", Profile([&](Vec3 r, double) { return epsilon0 * 6 * pi * pi * exact(r); }));
    Field<double> phi(grid, "phi");
    Poisson(grid).solve(rho, phi);
    return world().allreduce(largest_error(phi, [&](Index3 node) { return exact(grid.geometry().position(node)); }),
                             Max{});
  };
  EXPECT_NEAR(error_with(16) / error_with(32), 4, 0.05);
}

TEST(Electrostatic, StoresTheEnergyOfAPlateCapacitor) {
  const Grid grid({.cells = {3, 10, 1}, .hi = {2, 0.5, 4}, .boundary = {periodic, conductor, periodic}}, world());
  Electrostatic fields(grid, {.walls = {.lo = {0, 30, 0}, .hi = {0, -70, 0}}});
  fields.solve();
  EXPECT_NEAR(fields.energy() / (0.5 * (epsilon0 * 2 * 4 / 0.5) * 100 * 100), 1, 1e-12);
  const HostField electric(fields.electric());
  for (const Index3 node : indices_of(grid.nodes())) EXPECT_LT(length(electric(node) - Vec3{0, 200, 0}), 1e-10);
}

}  // namespace
}  // namespace rondo::test
