#include <cmath>

#include <rondo/field.hpp>

namespace rondo {
namespace {

double largest_multiple(const Field<double>& field, double factor) {
  const FieldView<const double> values = field.view();
  const Box nodes = field.grid().nodes();
  double largest = 0;
  Kokkos::parallel_reduce(
      "extremum", Range(0, nodes.size()),
      KOKKOS_LAMBDA(std::int64_t i, double& so_far) {
        // A maximum passes over NaN, and would hide a run that has failed. Infinity carries it through.
        so_far = fmax(so_far, fmin(factor * values(nodes.at(i)), HUGE_VAL));
      },
      Kokkos::Max<double>(largest));
  largest = field.grid().ranks().allreduce(largest, Max{});
  if (!std::isinf(largest)) return largest;
  const auto is_nan = KOKKOS_LAMBDA(std::int64_t i) { return values(nodes.at(i)) != values(nodes.at(i)) ? 1 : 0; };
  return global_sum("count NaN", field.grid().ranks(), nodes.size(), is_nan) > 0 ? NAN : largest;
}

}  // namespace

double integral(const Field<double>& field) { return integrate(field.grid(), field.view()); }
double min(const Field<double>& field) { return -largest_multiple(field, -1); }
double max(const Field<double>& field) { return largest_multiple(field, 1); }

void gradient(const Field<double>& field, Field<Vec3>& result, double factor) {
  const Grid& grid = field.grid();
  if (result.grid() != grid) throw Error("the gradient of " + field.name() + " needs a field on the same grid");

  const Geometry geometry = grid.geometry();
  Box region = grid.stored_nodes();
  Box usable = region;
  Vec3 per_cell;
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.has_walls(axis)) usable = intersection(usable, usable.with(axis, 0, geometry.nodes()[axis]));
    if (geometry.resolved(axis)) region = region.with(axis, region.lo[axis] + 1, region.hi[axis] - 1);
    per_cell[axis] = factor / geometry.spacing()[axis];
  }

  const FieldView<const double> values = field.view();
  const FieldView<Vec3> slopes = result.view();
  for_each_index(
      "gradient", intersection(region, usable), KOKKOS_LAMBDA(Index3 node) {
        Vec3 slope;
        for (int axis = 0; axis < 3; ++axis) {
          Index3 below = node;
          Index3 above = node;
          if (node[axis] > usable.lo[axis]) --below[axis];
          if (node[axis] + 1 < usable.hi[axis]) ++above[axis];
          const bool central = above[axis] - below[axis] == 2;
          slope[axis] = (values(above) - values(below)) * per_cell[axis] * (central ? 0.5 : 1);
        }
        slopes(node) = slope;
      });
}

}  // namespace rondo
