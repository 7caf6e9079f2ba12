#include "app_api/solvers/beam_potentials.hpp"

#include <rondo/deposit.hpp>
#include <rondo/moments.hpp>

#include "app_api/grid/gradient.hpp"
#include "app_api/particles/kinematics.hpp"
#include "app_api/solvers/conductors.hpp"
#include "app_api/solvers/field_sums.hpp"
#include "app_api/sources/injection.hpp"
#include "app_api/species/walls.hpp"

namespace rondo::detail {
namespace {

/// A `neumann` face through which the species enters or leaves is a cut across its flow, and no mirror.
bool is_mirror(Face face, const SpeciesSpec& species, const Geometry& geometry) {
  return geometry.boundary(face) == Boundary::neumann && action_at(face, species, geometry) == WallAction::reflect &&
         (!species.injection || species.injection->face != face);
}

/// The image of a current that flows towards a conductor flows the same way, and in a mirror the other way.
/// A beam that enters fast comes from upstream, and not through a foil. So its face of entry shorts the magnetic force
/// along with the electric one, which would otherwise leave a lens there.
std::array<Ends, 3> ends_for_component(int component, const SpeciesSpec& species, const Grid& grid) {
  std::array<Ends, 3> ends = grid.spec().boundary;
  for (const Face face : {face_of(component, false), face_of(component, true)}) {
    const bool is_upstream = enters_fast(species) && species.injection->face == face;
    if (conducts(grid.geometry(), face) && !is_upstream) set_boundary(ends, face, Boundary::neumann);
    if (is_mirror(face, species, grid.geometry())) set_boundary(ends, face, Boundary::conductor);
  }
  return ends;
}

/// The sums of weight times velocity, of weight times its size along each axis, and of weight.
std::array<double, 7> velocity_sums(const Particles& particles, const Storage<Vec3>& momenta) {
  const ParticleView view = particles.view();
  return global_sums<7>(
      "mean velocity", particles.grid(), particles.size(), KOKKOS_LAMBDA(std::int64_t p, PartialSums<7>& sums) {
        const Vec3 flux = view.weight(p) * velocity_of(momenta(p));
        for (int axis = 0; axis < 3; ++axis) {
          sums.add(axis, flux[axis]);
          sums.add(3 + axis, fabs(flux[axis]));
        }
        sums.add(6, view.weight(p));
      });
}

/// Sets the source of one component: its current, less the part `shared` times the charge.
void set_current_source(const Field<Vec3>& current, int component, double shared, const Field<double>& charge_source,
                        Field<double>& result) {
  const FieldView<const Vec3> j = current.view();
  const FieldView<const double> source = charge_source.view();
  const FieldView<double> values = result.view();
  for_each_index(
      "current source", result.grid().nodes(), KOKKOS_LAMBDA(Index3 node) {
        values(node) =
            (j(node)[component] / constants::epsilon0 - shared * source(node)) / (constants::c * constants::c);
      });
}

/// Sets `result` to the mixed derivatives in (beta . grad)^2 of a field whose halo is filled. Taken as the divergence
/// of a flux that is zero on the walls, they are a symmetric operator, as conjugate gradients need.
void set_mixed_derivatives(Vec3 beta, const Field<double>& field, Field<Vec3>& flux, Field<double>& result) {
  const Geometry geometry = field.grid().geometry();
  local_gradient(field, flux);
  const FieldView<Vec3> fluxes = flux.view();
  const FieldView<double> results = result.view();
  for_each_index(
      "mixed derivatives", result.grid().nodes(), KOKKOS_LAMBDA(Index3 node) {
        const auto flux_at = [&](Index3 at, int axis) {
          for (int a = 0; a < 3; ++a) {
            if (beta[a] != 0 && geometry.has_walls(a) && (at[a] <= 0 || at[a] >= geometry.cells()[a])) return 0.0;
          }
          return beta[axis] * (dot(beta, fluxes(at)) - beta[axis] * fluxes(at)[axis]);
        };
        double sum = 0;
        for (int axis = 0; axis < 3; ++axis) {
          if (beta[axis] == 0) continue;
          Index3 step;
          step[axis] = 1;
          const double width = (geometry.on_wall(node, axis) ? 1 : 2) * geometry.spacing()[axis];
          sum += (flux_at(node + step, axis) - flux_at(node - step, axis)) / width;
        }
        results(node) = sum;
      });
}

/// The part of the velocity along the axes that are resolved, over c.
Vec3 resolved_beta(Vec3 velocity, const Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) velocity[axis] = geometry.resolved(axis) ? velocity[axis] / constants::c : 0;
  return velocity;
}

/// Of the second derivatives in the wave equation. Round-off must not take one to zero.
Vec3 wave_coefficients(Vec3 beta) {
  for (int axis = 0; axis < 3; ++axis) beta[axis] = std::max(1 - beta[axis] * beta[axis], 1e-15);
  return beta;
}

/// Whether the mixed derivatives change the potential by more than a few parts in a thousand.
bool is_oblique(Vec3 beta) {
  const Vec3 diagonal = wave_coefficients(beta);
  for (int a = 0; a < 3; ++a) {
    const int b = (a + 1) % 3;
    if (std::abs(beta[a] * beta[b]) > 5e-3 * std::sqrt(diagonal[a] * diagonal[b])) return true;
  }
  return false;
}

}  // namespace

bool enters_fast(const SpeciesSpec& species) {
  return species.injection && is_fast({directed_momentum(species), 0, 0});
}

BeamPotentials::BeamPotentials(const Grid& grid, const SpeciesSpec& species, const ElectrodeView& electrodes,
                               double tolerance)
    : tolerance_(tolerance),
      scalar_solver_(grid, grid.spec().boundary, electrodes, tolerance),
      source_(grid, "beam charge"),
      current_(grid, "beam current"),
      scalar_(grid, "beam potential") {
  for (int axis = 0; axis < 3; ++axis) {
    ends_[axis] = ends_for_component(axis, species, grid);
    has_mirror_[axis] = is_mirror(face_of(axis, false), species, grid.geometry()) ||
                        is_mirror(face_of(axis, true), species, grid.geometry());
    vector_.emplace_back(grid, "beam vector potential");
  }
}

void BeamPotentials::collect(const Species& species, const Surroundings& around, bool is_steady_flow) {
  const Particles& particles = species.particles();
  const ParticleView view = particles.view();
  const Storage<Vec3> momenta = species.centred_momenta(around);
  const std::array sums = velocity_sums(particles, momenta);
  Vec3 mean;
  for (int axis = 0; axis < 3; ++axis) {
    has_current_[axis] = sums[3 + axis] > 0;
    mean[axis] = has_current_[axis] ? sums[axis] / sums[6] : 0;
  }
  for (int axis = 0; axis < 3; ++axis) {
    // A beam beside a mirror is one with its image. Only one that flies at the mirror is a bunch apart from it.
    const bool is_main_axis = 2 * mean[axis] * mean[axis] > dot(mean, mean);
    velocity_[axis] = has_mirror_[axis] && !is_main_axis ? 0 : mean[axis];
  }

  // In a warm plasma, currents apart from the mean flow are noise, which induction would shield.
  const SpeciesSpec& spec = species.spec();
  const bool is_warm = spec.loading && spec.loading->thermal_speed != Vec3{} && !spec.injection;
  const Vec3 flow = velocity_;
  const double charge = spec.charge;
  deposit(
      particles, spec.shape, current_,
      KOKKOS_LAMBDA(std::int64_t p) { return charge * view.weight(p) * (is_warm ? flow : velocity_of(momenta(p))); });

  const Vec3 beta = resolved_beta(velocity_, particles.grid().geometry());
  if (is_steady_flow || dot(beta, beta) < 1e-8) velocity_ = {};
  if (!moves()) return;
  deposit_charge({&species, 1}, source_);
  set_multiple(source_, 1 / constants::epsilon0, source_);
}

void BeamPotentials::solve(const ElectrodeView& electrodes) {
  const Grid& grid = scalar_.grid();
  const Geometry& geometry = grid.geometry();
  const Vec3 coefficients = wave_coefficients(resolved_beta(velocity_, geometry));
  scalar_solver_.set_coefficients(coefficients);
  if (moves()) solve_moving(electrodes);

  for (int axis = 0; axis < 3; ++axis) {
    Field<double>& component = vector_[axis];
    const bool has_curl = geometry.resolved((axis + 1) % 3) || geometry.resolved((axis + 2) % 3);
    if (!has_current_[axis] || !has_curl) {
      component.clear();
      component.fill_halo();
      continue;
    }
    const Ends own = ends_[axis][axis];
    const Ends scalar = grid.spec().boundary[axis];
    if (!vector_solvers_[axis] && geometry.resolved(axis) &&
        (electrodes.count() > 0 || own.lo != scalar.lo || own.hi != scalar.hi)) {
      vector_solvers_[axis].emplace(grid, ends_[axis], electrodes, tolerance_, axis);
    }
    PotentialSolver& solver = vector_solvers_[axis] ? *vector_solvers_[axis] : scalar_solver_;
    solver.set_coefficients(coefficients);

    // The mean flow's part is a multiple of the scalar potential, so that the two forces cancel to round-off.
    const double shared = has_mirror_[axis] ? 0 : velocity_[axis];
    set_current_source(current_, axis, shared, source_, component);
    solver.solve_afresh(component, electrodes);
    if (shared == 0) continue;
    add_multiple(component, shared / (constants::c * constants::c), scalar_);
    component.fill_halo();
  }
}

// Transforms cannot invert mixed derivatives between walls, so conjugate gradients add them to a direct solve.
void BeamPotentials::solve_moving(const ElectrodeView& electrodes) {
  const Grid& grid = scalar_.grid();
  set_multiple(scalar_, 1, source_);
  scalar_solver_.solve_afresh(scalar_, electrodes);
  const Vec3 beta = resolved_beta(velocity_, grid.geometry());
  if (!is_oblique(beta)) return;

  Field<Vec3> flux(grid, "beam flux");
  Field<double> residual(grid, "beam residual");
  Field<double> work(grid, "beam work");
  Field<double> direction(grid, "beam direction");
  // What the direct solve would turn into the direction.
  Field<double> direction_source(grid, "beam direction source");
  set_mixed_derivatives(beta, scalar_, flux, residual);
  set_multiple(residual, -1, residual);
  const double enough = 1e-6 * inner_product(source_, scalar_);
  for (double last_size = HUGE_VAL;;) {
    set_multiple(work, 1, residual);
    scalar_solver_.solve_afresh(work, electrodes);
    const double size = inner_product(residual, work);
    if (!(size > std::abs(enough))) break;

    const double memory = size / std::exchange(last_size, size);
    set_multiple(direction, memory, direction);
    add_multiple(direction, 1, work);
    direction.fill_halo();
    set_multiple(direction_source, memory, direction_source);
    add_multiple(direction_source, 1, residual);

    set_mixed_derivatives(beta, direction, flux, work);
    add_multiple(work, 1, direction_source);
    const double length = size / inner_product(direction, work);
    add_multiple(scalar_, length, direction);
    add_multiple(residual, -length, work);
  }
  scalar_.fill_halo();
}

}  // namespace rondo::detail
