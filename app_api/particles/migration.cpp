#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <rondo/detail/chunks.hpp>

#include "app_api/particles/particle_store.hpp"
#include "app_api/particles/records.hpp"

// Kernels only pick out the few particles that have left a rank's cells. Boundaries and routing happen on the host.

namespace rondo {
namespace {

/// Lists, in rising order, the places of the particles that are outside `cells` or have no weight. Returns how many.
std::int64_t list_strays(const detail::ParticleStore& all) {
  const Storage<std::int64_t> places = all.places;
  const Geometry geometry = all.grid.geometry();
  Vec3 lo;
  Vec3 hi;
  for (int axis = 0; axis < 3; ++axis) {
    lo[axis] = all.grid.cells().lo[axis];
    hi[axis] = all.grid.cells().hi[axis];
  }
  const ParticleView particles = all.view();
  const auto is_stray = KOKKOS_LAMBDA(std::int64_t p) {
    const Vec3 distance = geometry.in_cells(particles.position(p));
    // Sums in place of && keep branches out, so that counting vectorises. A NaN passes no comparison.
    int passed = particles.weight(p) != 0;
    for (int axis = 0; axis < 3; ++axis) passed += (distance[axis] >= lo[axis]) + (distance[axis] < hi[axis]);
    return passed < 7;
  };

  const std::int64_t size = all.size;
  std::int64_t count = 0;
  Kokkos::parallel_scan(
      "list strays", Range(0, detail::Chunk::needed_for(size)),
      KOKKOS_LAMBDA(std::int64_t number, std::int64_t& before, bool final) {
        const detail::Chunk chunk(number, 0, size);
        std::int64_t after = before;
        for (std::int64_t p = chunk.first; p < chunk.end(); ++p) after += is_stray(p);
        for (std::int64_t p = chunk.first; final && before < after; ++p) {
          if (is_stray(p)) places(before++) = p;
        }
        before = after;
      },
      count);
  return count;
}

bool is_between_the_walls(Vec3 point, const Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.has_walls(axis) && (point[axis] < geometry.lo()[axis] || point[axis] > geometry.hi()[axis]))
      return false;
  }
  return true;
}

Vec3 wrapped_into_domain(Vec3 point, const Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) {
    const double lo = geometry.lo()[axis];
    const double hi = geometry.hi()[axis];
    if (lo <= point[axis] && point[axis] <= hi) continue;
    point[axis] = std::clamp(point[axis] - (hi - lo) * std::floor((point[axis] - lo) / (hi - lo)), lo, hi);
  }
  return point;
}

/// The parcel for the rank that owns the cell. Most particles follow others, so open parcels are tried first.
Parcel<double>& parcel_for(Index3 cell, std::span<const Box> subdomains, std::vector<Parcel<double>>& parcels) {
  for (Parcel<double>& parcel : parcels) {
    if (subdomains[parcel.rank].contains(cell)) return parcel;
  }
  const auto owner = std::ranges::find_if(subdomains, [&](const Box& box) { return box.contains(cell); });
  return parcels.emplace_back(Parcel<double>{static_cast<int>(owner - subdomains.begin()), {}});
}

}  // namespace

void detail::ParticleStore::migrate(const Particles::WallRule& rule) { deliver(extract(list_strays(*this)), rule); }

void detail::ParticleStore::deliver(std::vector<double> strays, const Particles::WallRule& rule) {
  const Geometry& geometry = grid.geometry();
  const auto require_finite = [&](const Particle& particle) {
    const auto [x, y, z] = particle.position;
    if (std::isfinite(x + y + z)) return;
    throw Error(fmt::format("particle {} of '{}' is at ({}, {}, {}); a smaller time step may keep the run stable",
                            particle.id, name, x, y, z));
  };

  std::vector<Parcel<double>> outgoing;
  for (std::size_t first = 0; first < strays.size(); first += columns()) {
    const std::span<double> record = std::span(strays).subspan(first, columns());
    Particle particle = particle_in(record);
    if (particle.weight == 0) continue;
    require_finite(particle);
    if (!is_between_the_walls(particle.position, geometry)) {
      if (rule) rule(particle);
      require_finite(particle);
      if (particle.weight == 0 || !is_between_the_walls(particle.position, geometry)) continue;
    }
    particle.position = wrapped_into_domain(particle.position, geometry);
    std::memcpy(record.data(), &particle, sizeof particle);
    std::vector<double>& data = parcel_for(geometry.cell_of(particle.position), grid.subdomains(), outgoing).data;
    data.insert(data.end(), record.begin(), record.end());
  }

  for (const Parcel<double>& parcel : grid.ranks().sparse_exchange(outgoing)) append_records(parcel.data, columns());
}

}  // namespace rondo
