#include "app_api/solvers/surface_charge.hpp"

#include <fmt/format.h>

#include <cmath>

#include "app_api/solvers/conductors.hpp"

namespace rondo::detail {
namespace {

Field<double> surface_of(const Grid& grid, const ElectrodeView& electrodes) {
  Field<double> surface(grid, "electrode surface");
  const FieldView<double> marks = surface.view();
  const Geometry geometry = grid.geometry();
  for_each_index(
      "find surface", grid.nodes(), KOKKOS_LAMBDA(Index3 node) {
        if (electrodes.at_node(node) < 0 || is_on_conductor(geometry, node)) return;
        for (int side = 0; side < 6; ++side) {
          Index3 neighbour = node;
          neighbour[side / 2] += side % 2 == 0 ? -1 : 1;
          if (geometry.resolved(side / 2) && electrodes.at_node(neighbour) < 0) marks(node) = 1;
        }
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

SurfaceCharge::SurfaceCharge(const Grid& grid, const ElectrodeView& electrodes)
    : surface_(surface_of(grid, electrodes)),
      volume_(integral(surface_)),
      charge_(grid, "surface charge"),
      direction_(grid, "surface charge direction"),
      response_(grid, "surface charge response") {}

void SurfaceCharge::solve(InverseLaplacian& inverse, const Field<double>& held, double tolerance,
                          Field<double>& field) {
  constexpr int most_iterations = 10'000;
  const Box nodes = field.grid().nodes();
  const FieldView<const double> on_surface = std::as_const(surface_).view();
  const FieldView<const double> wanted = held.view();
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

  const auto miss = KOKKOS_LAMBDA(Index3 node) { return wanted(node) - phi(node); };
  const double scale = std::max({max(field), -min(field), max(held), -min(held)});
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
