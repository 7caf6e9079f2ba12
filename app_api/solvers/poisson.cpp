#include <algorithm>

#include <rondo/constants.hpp>
#include <rondo/poisson.hpp>

#include "app_api/grid/host_copy.hpp"
#include "app_api/solvers/conductors.hpp"
#include "app_api/solvers/surface_charge.hpp"

namespace rondo {
namespace {

void set_source(const Field<double>& charge_density, Field<double>& source) {
  const FieldView<const double> rho = charge_density.view();
  const FieldView<double> values = source.view();
  for_each_index(
      "source", source.grid().nodes(),
      KOKKOS_LAMBDA(Index3 node) { values(node) = rho(node) * (1 / constants::epsilon0); });
}

/// The stencil of a node beside a conductor reaches a known potential, which joins the source.
void add_wall_sources(const Field<double>& held, Field<double>& source) {
  const Geometry& geometry = source.grid().geometry();
  const FieldView<const double> potentials = held.view();
  const FieldView<double> values = source.view();
  for (const Face face : all_faces) {
    if (!detail::conducts(geometry, face)) continue;
    Index3 outward;
    outward[axis_of(face)] = is_high(face) ? 1 : -1;
    const double h = geometry.spacing()[axis_of(face)];
    for_each_index(
        "wall source", detail::layer_at(source.grid().nodes(), geometry, face, 1),
        KOKKOS_LAMBDA(Index3 node) { values(node) += potentials(node + outward) / (h * h); });
  }
}

void set_held_nodes(const Field<double>& held, const ElectrodeView& electrodes, Field<double>& potential) {
  const Geometry geometry = potential.grid().geometry();
  const FieldView<const double> potentials = held.view();
  const FieldView<double> phi = potential.view();
  for_each_index(
      "held potentials", potential.grid().nodes(), KOKKOS_LAMBDA(Index3 node) {
        if (electrodes.at_node(node) >= 0 || detail::is_on_conductor(geometry, node)) phi(node) = potentials(node);
      });
}

}  // namespace

Poisson::Poisson(const Grid& grid, PoissonSpec spec)
    : grid_(grid),
      spec_(std::move(spec)),
      electrodes_(grid, spec_.electrodes),
      inverse_(std::make_unique<detail::InverseLaplacian>(grid)) {
  if (grid.spec().halo < 1) throw Error("a Poisson solver needs a grid with a halo");
  const auto is_zero = [](const Profile& potential) { return potential.is_constant() && potential({}) == 0; };
  if (spec_.electrodes.empty() && std::ranges::all_of(spec_.wall_potentials, is_zero)) return;
  held_.emplace(grid, "held potentials");
  if (!spec_.electrodes.empty()) surface_charge_ = std::make_unique<detail::SurfaceCharge>(grid, electrodes_.view());
}

Poisson::Poisson(Poisson&&) noexcept = default;
Poisson& Poisson::operator=(Poisson&&) noexcept = default;
Poisson::~Poisson() = default;

void Poisson::store_in(Checkpoint& checkpoint) {
  if (surface_charge_) surface_charge_->store_in(checkpoint);
}

void Poisson::sample_held_potentials(double time) {
  const Geometry& geometry = grid_.geometry();
  const detail::HostCopy held(held_->view());
  const detail::HostCopy marks(electrodes_.view().marks().nodes);
  detail::for_each_on_host(grid_.nodes(), [&](Index3 node) {
    if (const int mark = spec_.electrodes.empty() ? 0 : static_cast<int>(marks(node)); mark > 0) {
      held(node) = spec_.electrodes[mark - 1].potential(geometry.position(node), time);
      return;
    }
    double sum = 0;
    int walls = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (!detail::is_on_conductor(geometry, node, axis)) continue;
      sum += spec_.wall_potentials[static_cast<int>(face_of(axis, node[axis] > 0))](geometry.position(node), time);
      ++walls;
    }
    held(node) = walls > 0 ? sum / walls : 0;
  });
  held.write_back();
  held_->fill_halo();
  held_are_current_ = std::ranges::all_of(spec_.wall_potentials, &Profile::is_steady) &&
                      std::ranges::all_of(spec_.electrodes, &Profile::is_steady, &ElectrodeSpec::potential);
}

void Poisson::solve(const Field<double>& charge_density, Field<double>& potential, double time) {
  for (const Field<double>* field : {&charge_density, &std::as_const(potential)}) {
    if (field->grid() != grid_)
      throw Error("the field " + field->name() + " is not on the grid of this Poisson solver");
  }
  set_source(charge_density, potential);
  if (held_) {
    if (!held_are_current_) sample_held_potentials(time);
    add_wall_sources(*held_, potential);
  }
  if (surface_charge_) {
    surface_charge_->solve(*inverse_, *held_, spec_.tolerance, potential);
  } else {
    inverse_->apply(potential);
  }
  if (held_) set_held_nodes(*held_, electrodes_.view(), potential);
  potential.fill_halo();
}

}  // namespace rondo
