#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <rondo/species.hpp>

#include "app_api/particles/boris.hpp"
#include "app_api/particles/records.hpp"
#include "app_api/particles/runs.hpp"
#include "app_api/particles/sources.hpp"

namespace rondo {
namespace {

/// The equations of motion of one species, as kernels capture them.
class Motion {
 public:
  Motion(const Species& species, const Forces& forces)
      : geometry_(species.particles().grid().geometry()),
        forces_(forces),
        external_e_(species.spec().external_e),
        external_b_(species.spec().external_b),
        charge_per_mass_(species.spec().charge / species.spec().mass) {
    for (int axis = 0; axis < 3; ++axis) mobility_[axis] = geometry_.resolved(axis) ? 1 : 0;
  }

  KOKKOS_FUNCTION Vec3 electric_at(Vec3 position) const {
    return LinearShape(geometry_, position).interpolate(forces_.electric) + external_e_;
  }

  /// Calls `visit(p, electric)` for each particle of the run. Interpolation does not vectorise, so it goes first and
  /// leaves a loop that does.
  template <class Visit>
  [[gnu::flatten]] KOKKOS_FUNCTION void in_field(const ParticleView& particles, detail::Run run,
                                                 const Visit& visit) const {
    double electric[3][detail::Run::longest];
    for (int i = 0; i < run.length; ++i) {
      const Vec3 value = electric_at(particles.position(run.first + i));
      for (int axis = 0; axis < 3; ++axis) electric[axis][i] = value[axis];
    }
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int i = 0; i < run.length; ++i) visit(run.first + i, Vec3{electric[0][i], electric[1][i], electric[2][i]});
  }

  KOKKOS_FUNCTION Vec3 kick(Vec3 momentum, Vec3 electric, double time) const {
    return detail::boris(momentum, electric, external_b_, charge_per_mass_ * time);
  }

  KOKKOS_FUNCTION Vec3 drift(Vec3 position, Vec3 momentum, double time) const {
    const Vec3 velocity = detail::velocity_of(momentum);
    for (int axis = 0; axis < 3; ++axis) position[axis] += velocity[axis] * (mobility_[axis] * time);
    return position;
  }

 private:
  Geometry geometry_;
  Forces forces_;
  Vec3 external_e_;
  Vec3 external_b_;
  double charge_per_mass_;
  Vec3 mobility_;
};

/// Folds the particle's path back into the domain, as often as it has crossed a wall.
void reflect_off_walls(Particle& particle, const Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) {
    const double lo = geometry.lo()[axis];
    const double hi = geometry.hi()[axis];
    double& position = particle.position[axis];
    if (!geometry.has_walls(axis) || (lo <= position && position <= hi)) continue;
    // Between -length and length, and negative after an odd number of bounces.
    const double unfolded = std::remainder(position - lo, 2 * (hi - lo));
    position = std::min(lo + std::abs(unfolded), hi);
    if (unfolded < 0) particle.momentum[axis] = -particle.momentum[axis];
  }
}

void check_spec(const SpeciesSpec& spec, const Geometry& geometry) {
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) throw Error(fmt::format("the species '{}' needs {}", spec.name, what));
  };
  require(spec.mass > 0, "a positive mass");
  require(!spec.loading || spec.loading->per_cell > 0, "at least 1 particle per cell to load");
  if (!spec.injection) return;
  require(spec.injection->per_cell > 0, "at least 1 particle per cell to inject");
  require(spec.injection->energy_ev >= 0, "an injection energy that is not negative");
  require(spec.charge != 0, "a charge to carry the injected current");
  require(geometry.resolved(axis_of(spec.injection->face)), "more than one cell along its axis of injection");
}

}  // namespace

Species::Species(const Grid& grid, SpeciesSpec spec)
    : spec_(std::move(spec)), particles_(grid, spec_.name, spec_.attributes) {
  check_spec(spec_, grid.geometry());
  if (!spec_.loading) return;
  detail::load(spec_, particles_);
  // Rounding can put a particle just over the edge of its cell.
  particles_.migrate([&](Particle& particle) { reflect_off_walls(particle, grid.geometry()); });
}

void Species::stagger(const Forces& forces, double dt) {
  const Motion motion(*this, forces);
  const ParticleView view = particles_.view();
  detail::for_each_run(
      "stagger", particles_.size(), KOKKOS_LAMBDA(detail::Run run) {
        motion.in_field(view, run, [&](std::int64_t p, Vec3 electric) {
          view.set_momentum(p, motion.kick(view.momentum(p), electric, -dt / 2));
        });
      });
}

void Species::push(const Forces& forces, double dt) {
  const Motion motion(*this, forces);
  const ParticleView view = particles_.view();
  detail::for_each_run(
      "push", particles_.size(), KOKKOS_LAMBDA(detail::Run run) {
        motion.in_field(view, run, [&](std::int64_t p, Vec3 electric) {
          const Vec3 momentum = motion.kick(view.momentum(p), electric, dt);
          view.set_momentum(p, momentum);
          view.set_position(p, motion.drift(view.position(p), momentum, dt));
        });
      });
}

void Species::inject(const Forces& forces, const Step& step) {
  if (!spec_.injection) return;
  const detail::Arrivals arrivals = detail::arrivals(spec_, particles_.grid(), step);
  for (const Particle& particle : arrivals.particles) injected_weight_ += particle.weight;
  const std::int64_t first = particles_.size();
  particles_.add(arrivals.particles);

  const Motion motion(*this, forces);
  const ParticleView view = particles_.view();
  const Storage<double> flight_times = detail::to_kernels<double>(arrivals.flight_times);
  Kokkos::parallel_for(
      "enter", Range(first, particles_.size()), KOKKOS_LAMBDA(std::int64_t p) {
        // The particle flies with its momentum at the middle of its flight, and keeps that at the middle of the step.
        const double flight = flight_times(p - first);
        const Vec3 entry = view.position(p);
        const Vec3 momentum = view.momentum(p);
        const Vec3 electric = motion.electric_at(entry);
        view.set_position(p, motion.drift(entry, motion.kick(momentum, electric, flight / 2), flight));
        view.set_momentum(p, motion.kick(momentum, electric, flight - step.dt / 2));
      });
}

void Species::migrate() {
  particles_.migrate([&](Particle& particle) {
    if (spec_.boundary == WallAction::reflect) {
      reflect_off_walls(particle, particles_.grid().geometry());
    } else {
      absorbed_weight_ += particle.weight;
    }
  });
  if (spec_.sort_every > 0 && ++migrations_ % spec_.sort_every == 0) particles_.sort_by_cell();
}

void Species::deposit(const Accumulator& charge) const {
  const Geometry geometry = particles_.grid().geometry();
  const Accumulator::Sink sink = charge.sink();
  const ParticleView view = particles_.view();
  const double charge_per_weight = spec_.charge;
  detail::for_each_run(
      "deposit", particles_.size(), KOKKOS_LAMBDA(detail::Run run) {
        for (std::int64_t p = run.first; p < run.end(); ++p) {
          LinearShape(geometry, view.position(p)).deposit(sink, charge_per_weight * view.weight(p));
        }
      });
}

void deposit_charge(std::span<const Species> species, Field<double>& density) {
  Accumulator charge(density);
  for (const Species& one : species) one.deposit(charge);
  charge.finish();
}

SpeciesTotals Species::totals() const {
  const Communicator& ranks = particles_.grid().ranks();
  const ParticleView view = particles_.view();
  const double weight = global_sum(
      "weight", particles_.grid(), particles_.size(), KOKKOS_LAMBDA(std::int64_t p) { return view.weight(p); });
  // Adding 0 turns the -0 of a negative charge times no weight into 0.
  const auto charge_of = [&](double total_weight) { return spec_.charge * total_weight + 0.0; };
  return {.count = ranks.allreduce(particles_.size()),
          .charge = charge_of(weight),
          .injected = charge_of(ranks.allreduce(injected_weight_)),
          .absorbed = charge_of(ranks.allreduce(absorbed_weight_))};
}

double Species::kinetic_energy(const Forces& forces, double dt) const {
  const Motion motion(*this, forces);
  const ParticleView view = particles_.view();
  const std::int64_t count = particles_.size();
  const auto energy_of_run = KOKKOS_LAMBDA(std::int64_t number) {
    const detail::Run run(number, count);
    double energy = 0;
    motion.in_field(view, run, [&](std::int64_t p, Vec3 electric) {
      energy += view.weight(p) * detail::kinetic_energy_per_mass(motion.kick(view.momentum(p), electric, dt / 2));
    });
    return energy;
  };
  return spec_.mass * global_sum("kinetic energy", particles_.grid(), detail::Run::needed_for(count), energy_of_run);
}

}  // namespace rondo
