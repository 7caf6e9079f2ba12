#include "app_api/solvers/surface_charge.hpp"

#include <fmt/format.h>

#include <cmath>

#include "app_api/solvers/conductors.hpp"

namespace rondo::detail {
namespace {

Field<double> surface_of(const Grid& grid, const Geometry& geometry, const ElectrodeView& electrodes, int along) {
  Field<double> surface(grid, "electrode surface");
  const FieldView<double> marks = surface.view();
  for_each_index(
      "find surface", grid.nodes(), KOKKOS_LAMBDA(Index3 node) {
        if (electrodes.at_node(node) < 0 || is_on_conductor(geometry, node)) return;
        bool is_exposed = false;
        bool runs_along = along < 0 || !geometry.resolved(along);
        for (int side = 0; side < 6; ++side) {
          const int axis = side / 2;
          Index3 neighbour = node;
          neighbour[axis] += side % 2 == 0 ? -1 : 1;
          const bool is_mirrored = geometry.boundary(static_cast<Face>(side)) == Boundary::neumann &&
                                   (neighbour[axis] < 0 || neighbour[axis] > geometry.cells()[axis]);
          if (!geometry.resolved(axis) || is_mirrored) continue;
          const bool is_free = electrodes.at_node(neighbour) < 0;
          is_exposed = is_exposed || (axis != along && is_free);
          runs_along = runs_along || (axis == along && !is_free);
        }
        marks(node) = is_exposed && runs_along ? 1 : 0;
      });
  return surface;
}

/// Integrates the kernel `integrand(Index3 node)` over the surface.
template <class Integrand>
double over_surface(const Field<double>& surface, const Integrand& integrand) {
  const FieldView<const double> marks = surface.view();
  const Geometry geometry = surface.grid().geometry();
  const Box nodes = surface.grid().nodes();
  const Box starts = nodes.with(0, nodes.lo.x, nodes.lo.x + 1);
  const auto add_row = KOKKOS_LAMBDA(std::int64_t row, PartialSums<1>& sums) {
    for (Index3 node = starts.at(row); node.x < nodes.hi.x; ++node.x) {
      if (marks(node) != 0) sums.add(0, integrand(node) * geometry.node_volume(node));
    }
  };
  return global_sums<1>("over surface", surface.grid(), nodes.empty() ? 0 : starts.size(), add_row)[0];
}

}  // namespace

SurfaceCharge::SurfaceCharge(const Grid& grid, const Geometry& geometry, const ElectrodeView& electrodes,
                             std::optional<int> along)
    : surface_(surface_of(grid, geometry, electrodes, along.value_or(-1))),
      volume_(integral(surface_)),
      charge_(grid, "surface charge"),
      direction_(grid, "surface charge direction"),
      response_(grid, "surface charge response") {}

void SurfaceCharge::solve(InverseLaplacian& inverse, const Field<double>* held, double tolerance,
                          Field<double>& field) {
  constexpr int most_iterations = 10'000;
  const Box nodes = field.grid().nodes();
  const FieldView<const double> on_surface = std::as_const(surface_).view();
  const FieldView<const double> wanted = held != nullptr ? held->view() : FieldView<const double>{};
  const FieldView<double> phi = field.view();
  const FieldView<double> charge = charge_.view();
  const FieldView<double> direction = direction_.view();
  const FieldView<double> response = response_.view();

  // Where nothing else fixes the potential, the electrodes hold the counter-charge, and a constant is free.
  const bool floats = inverse.floats() && volume_ > 0;
  const double excess = floats ? (integral(field) + integral(charge_)) / volume_ : 0;
  for_each_index(
      "add surface charge", nodes, KOKKOS_LAMBDA(Index3 node) {
        charge(node) -= excess * on_surface(node);
        phi(node) += charge(node);
      });
  inverse.apply(field);

  const auto miss = KOKKOS_LAMBDA(Index3 node) { return (wanted ? wanted(node) : 0) - phi(node); };
  const auto size_of = [](const Field<double>& values) { return std::max(max(values), -min(values)); };
  // Between grounded electrodes with no charge left, each solve would shrink what the last has missed, until its square
  // underflowed.
  constexpr double least_scale = 1e-100;
  const double scale = std::max({size_of(field), held != nullptr ? size_of(*held) : 0, least_scale});
  double last_squares = 0;
  for (int iteration = 0;; ++iteration) {
    if (floats) {
      const double constant = over_surface(surface_, miss) / volume_;
      for_each_index("add constant", nodes, KOKKOS_LAMBDA(Index3 node) { phi(node) += constant; });
    }
    const double squares = over_surface(surface_, KOKKOS_LAMBDA(Index3 node) { return miss(node) * miss(node); });
    if (!(squares > std::pow(tolerance * scale, 2) * volume_)) return;
    if (iteration == most_iterations) {
      throw Error(
          fmt::format("the electrodes still miss their potentials by {:g} V after {} iterations; raise "
                      "fields.tolerance",
                      std::sqrt(squares / volume_), iteration));
    }

    const double memory = iteration == 0 ? 0 : squares / last_squares;
    last_squares = squares;
    for_each_index(
        "new direction", nodes, KOKKOS_LAMBDA(Index3 node) {
          response(node) = direction(node) = on_surface(node) * miss(node) + memory * direction(node);
        });
    inverse.apply(response_);
    const double length =
        squares / over_surface(surface_, KOKKOS_LAMBDA(Index3 node) { return direction(node) * response(node); });
    for_each_index(
        "follow direction", nodes, KOKKOS_LAMBDA(Index3 node) {
          charge(node) += length * direction(node);
          phi(node) += length * response(node);
        });
  }
}

}  // namespace rondo::detail
