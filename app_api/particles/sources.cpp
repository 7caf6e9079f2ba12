#include "app_api/particles/sources.hpp"

#include <algorithm>
#include <cmath>

#include <rondo/constants.hpp>

#include "app_api/particles/boris.hpp"
#include "app_api/particles/sampler.hpp"

namespace rondo::detail {
namespace {

/// Loading passes particles on in batches of this many, so the host never holds a second copy of them all.
constexpr std::size_t loading_batch = 4096;

/// The layer of cells that touches the face.
Box cells_on(Face face, const Geometry& geometry) {
  const int layer = is_high(face) ? geometry.cells()[axis_of(face)] - 1 : 0;
  return Box{{}, geometry.cells()}.with(axis_of(face), layer, layer + 1);
}

Vec3 onto_face(Vec3 point, Face face, const Geometry& geometry) {
  point[axis_of(face)] = (is_high(face) ? geometry.hi() : geometry.lo())[axis_of(face)];
  return point;
}

Vec3 entry_momentum(const SpeciesSpec& species) {
  const Injection& injection = *species.injection;
  const double gamma_minus_1 = injection.energy_ev * constants::q_e / (species.mass * constants::c * constants::c);
  Vec3 momentum;
  momentum[axis_of(injection.face)] =
      (is_high(injection.face) ? -constants::c : constants::c) * std::sqrt(gamma_minus_1 * (gamma_minus_1 + 2));
  return momentum;
}

/// The share of evenly spread points of the box for which `holds(point, fraction)` is true. `fraction` is a fourth
/// coordinate between 0 and 1.
template <class Holds>
double share_of(const SpeciesSpec& species, const Geometry& geometry, const Box& cells, int probes, Holds holds) {
  const Sampler sampler(Sampling::quiet, species, geometry, probes);
  int count = 0;
  for (int probe = 0; probe < probes; ++probe) {
    Vec3 offset = sampler.place(probe);
    for (int axis = 0; axis < 3; ++axis) offset[axis] *= cells.extent(axis);
    count += holds(geometry.position(cells.lo, offset), std::fmod((probe + 1) * std::numbers::phi, 1.0)) ? 1 : 0;
  }
  return static_cast<double>(count) / probes;
}

}  // namespace

void load(const SpeciesSpec& species, Particles& particles) {
  const Loading& loading = *species.loading;
  const Geometry& geometry = particles.grid().geometry();
  const Box domain{{}, geometry.cells()};
  const Box cells = particles.grid().cells();
  const Sampler sampler(loading.sampling, species, geometry, loading.per_cell);
  const double volume = geometry.cell_volume() / loading.per_cell;

  // The margin covers the estimate's error, and the ebb and flow between ranks.
  particles.reserve(static_cast<std::int64_t>(1.1 * expected_loaded(species, geometry, cells, 4096)));
  std::vector<Particle> batch;
  for (std::int64_t i = 0; i < cells.size(); ++i) {
    const Index3 cell = cells.at(i);
    const std::uint64_t first_id = static_cast<std::uint64_t>(domain.offset(cell)) * loading.per_cell;
    for (std::uint64_t id = first_id; id < first_id + loading.per_cell; ++id) {
      const Vec3 position = geometry.position(cell, sampler.place(id));
      const double weight = loading.density(position) * volume;
      if (weight == 0) continue;

      Vec3 momentum = loading.drift;
      const Vec3 normal = sampler.normal(id);
      for (int axis = 0; axis < 3; ++axis) momentum[axis] += loading.thermal_speed[axis] * normal[axis];
      batch.push_back({position, momentum, weight, id});
      if (batch.size() == loading_batch) {
        particles.add(batch);
        batch.clear();
      }
    }
  }
  particles.add(batch);
}

Arrivals arrivals(const SpeciesSpec& species, const Grid& grid, const Step& step) {
  const Injection& injection = *species.injection;
  const Geometry& geometry = grid.geometry();
  const int axis = axis_of(injection.face);
  const Box face = cells_on(injection.face, geometry);
  const Box cells = intersection(face, grid.cells());
  const Sampler sampler(Sampling::random, species, geometry, injection.per_cell);

  const std::uint64_t loaded = species.loading ? Box{{}, geometry.cells()}.size() * species.loading->per_cell : 0;
  const double area = geometry.cell_volume() / geometry.spacing()[axis];
  const double weight_per_current = area * step.dt / (std::abs(species.charge) * injection.per_cell);
  const Vec3 momentum = entry_momentum(species);

  Arrivals entering;
  for (std::int64_t i = 0; i < cells.size(); ++i) {
    const Index3 cell = cells.at(i);
    const std::uint64_t first_id = loaded + ((step.number - 1) * face.size() + face.offset(cell)) * injection.per_cell;
    for (int slot = 0; slot < injection.per_cell; ++slot) {
      // The draw along the normal is free to be the time, and each candidate has its own slot of the step.
      const Vec3 place = sampler.place(first_id + slot);
      const double flight_time = step.dt * (slot + place[axis]) / injection.per_cell;
      const Vec3 position = onto_face(geometry.position(cell, place), injection.face, geometry);
      const double weight = injection.current_density(position, step.time - flight_time) * weight_per_current;
      if (weight == 0) continue;
      entering.particles.push_back({position, momentum, weight, first_id + slot});
      entering.flight_times.push_back(flight_time);
    }
  }
  return entering;
}

double expected_loaded(const SpeciesSpec& species, const Geometry& geometry, const Box& cells, int probes) {
  if (!species.loading || cells.empty()) return 0;
  const auto has_weight = [&](Vec3 point, double) { return species.loading->density(point) != 0; };
  return share_of(species, geometry, cells, probes, has_weight) * static_cast<double>(cells.size()) *
         species.loading->per_cell;
}

double expected_injected(const SpeciesSpec& species, const Geometry& geometry, const Box& cells, int probes,
                         const Step& last) {
  if (!species.injection || cells.empty() || last.number == 0) return 0;
  const Injection& injection = *species.injection;
  const int axis = axis_of(injection.face);
  const auto has_weight = [&](Vec3 point, double fraction) {
    return injection.current_density(onto_face(point, injection.face, geometry), fraction * last.time) != 0;
  };

  auto steps_inside = static_cast<double>(last.number);
  const double stride = std::abs(velocity_of(entry_momentum(species))[axis]) * last.dt;
  if (geometry.has_walls(axis) && species.boundary == WallAction::absorb && stride > 0) {
    steps_inside = std::min(steps_inside, (geometry.hi() - geometry.lo())[axis] / stride + 1);
  }
  const double columns = static_cast<double>(cells.size()) / geometry.cells()[axis];
  return share_of(species, geometry, cells, probes, has_weight) * columns * injection.per_cell * steps_inside;
}

}  // namespace rondo::detail
