#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <rondo/particles.hpp>

#include "app_api/particles/records.hpp"
#include "app_api/particles/runs.hpp"

// Kernels only pick out the few particles that have left a rank's cells. Boundaries and routing happen on the host.

namespace rondo {
namespace {

/// Lists, in rising order, the places of the particles that are outside `cells` or have no weight. Returns how many.
std::int64_t list_strays(const Particles& all, const Storage<std::int64_t>& places) {
  const Geometry geometry = all.grid().geometry();
  Vec3 lo;
  Vec3 hi;
  for (int axis = 0; axis < 3; ++axis) {
    lo[axis] = all.grid().cells().lo[axis];
    hi[axis] = all.grid().cells().hi[axis];
  }
  const ParticleView particles = all.view();
  const auto is_stray = KOKKOS_LAMBDA(std::int64_t p) {
    const Vec3 distance = geometry.in_cells(particles.position(p));
    // Sums in place of && keep branches out, so that counting vectorises. A NaN passes no comparison.
    int passed = particles.weight(p) != 0;
    for (int axis = 0; axis < 3; ++axis) passed += (distance[axis] >= lo[axis]) + (distance[axis] < hi[axis]);
    return passed < 7;
  };

  const std::int64_t size = all.size();
  std::int64_t count = 0;
  Kokkos::parallel_scan(
      "list strays", Range(0, detail::Run::needed_for(size)),
      KOKKOS_LAMBDA(std::int64_t number, std::int64_t& before, bool final) {
        const detail::Run run(number, size);
        std::int64_t after = before;
        for (std::int64_t p = run.first; p < run.end(); ++p) after += is_stray(p);
        for (std::int64_t p = run.first; final && before < after; ++p) {
          if (is_stray(p)) places(before++) = p;
        }
        before = after;
      },
      count);
  return count;
}

std::vector<double> read_places(const ParticleView& particles, const Storage<std::int64_t>& places, std::int64_t count,
                                int columns) {
  return detail::read_records(particles, count, columns, KOKKOS_LAMBDA(std::int64_t i) { return places(i); });
}

/// Closes the gaps at the first `count` places with particles from the end.
void close_gaps(const ParticleView& particles, std::int64_t size, int columns, const Storage<std::int64_t>& places,
                std::int64_t count) {
  const std::vector<std::int64_t> gaps = detail::to_host(places, count);
  std::vector<std::int64_t> keepers;
  auto gap = std::ranges::lower_bound(gaps, size - count);
  for (std::int64_t p = size - count; p < size; ++p) {
    if (gap != gaps.end() && *gap == p) {
      ++gap;
    } else {
      keepers.push_back(p);
    }
  }

  const Storage<std::int64_t> sources = detail::to_kernels<std::int64_t>(keepers);
  Kokkos::parallel_for(
      "close gaps", Range(0, std::ssize(keepers)), KOKKOS_LAMBDA(std::int64_t i) {
        for (int column = 0; column < columns; ++column) {
          particles.column(column, places(i)) = particles.column(column, sources(i));
        }
      });
}

/// Wraps the point around the axes without walls, and tells whether it then lies in the domain.
bool wrap_into_domain(Vec3& point, const Geometry& geometry) {
  bool inside = true;
  for (int axis = 0; axis < 3; ++axis) {
    const double lo = geometry.lo()[axis];
    const double hi = geometry.hi()[axis];
    if (lo <= point[axis] && point[axis] <= hi) continue;
    if (geometry.has_walls(axis)) {
      inside = false;
    } else {
      point[axis] = std::clamp(point[axis] - (hi - lo) * std::floor((point[axis] - lo) / (hi - lo)), lo, hi);
    }
  }
  return inside;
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

std::vector<double> Particles::extract_strays() {
  const std::int64_t count = list_strays(*this, places_);
  if (count == 0) return {};
  std::vector<double> records = read_places(view(), places_, count, columns());
  close_gaps(view(), size_, columns(), places_, count);
  size_ -= count;
  return records;
}

void Particles::migrate(const WallRule& rule) {
  const Geometry& geometry = grid_.geometry();
  const auto require_finite = [&](const Particle& particle) {
    const auto [x, y, z] = particle.position;
    if (std::isfinite(x + y + z)) return;
    throw Error(fmt::format("particle {} of '{}' is at ({}, {}, {}); a smaller time step may keep the run stable",
                            particle.id, name_, x, y, z));
  };

  std::vector<double> strays = extract_strays();
  std::vector<Parcel<double>> outgoing;
  for (std::size_t first = 0; first < strays.size(); first += columns()) {
    const std::span<double> record = std::span(strays).subspan(first, columns());
    Particle particle = detail::particle_in(record);
    if (particle.weight == 0) continue;
    require_finite(particle);
    if (!wrap_into_domain(particle.position, geometry)) {
      if (rule) rule(particle);
      require_finite(particle);
      if (!wrap_into_domain(particle.position, geometry)) continue;
    }
    std::memcpy(record.data(), &particle, sizeof particle);
    std::vector<double>& data = parcel_for(geometry.cell_of(particle.position), grid_.subdomains(), outgoing).data;
    data.insert(data.end(), record.begin(), record.end());
  }

  for (const Parcel<double>& parcel : grid_.ranks().sparse_exchange(outgoing)) append_records(parcel.data, columns());
}

}  // namespace rondo
