#include <fmt/format.h>

#include <rondo/detail/chunks.hpp>

#include "app_api/particles/particle_store.hpp"

namespace rondo {
namespace {

/// Adds 1, and returns what was there.
KOKKOS_INLINE_FUNCTION std::int64_t count_up(std::int64_t& counter, bool concurrent) {
  return concurrent ? Kokkos::atomic_fetch_add(&counter, std::int64_t{1}) : counter++;
}

bool is_concurrent() { return Kokkos::DefaultExecutionSpace().concurrency() > 1; }

}  // namespace

// This also leaves each particle's cell in `places`.
Storage<std::int64_t> Particles::count_by_cell() const {
  const Geometry geometry = grid().geometry();
  const Box cells = grid().cells();
  const ParticleView particles = view();
  std::int64_t* const places = store_->places.data();
  const bool concurrent = is_concurrent();

  // A further entry counts those that are in none of the cells.
  const std::int64_t outside = cells.size();
  const Storage<std::int64_t> counts = allocate<std::int64_t>("cell counts", outside + 1);
  Kokkos::deep_copy(counts, 0);
  std::int64_t* const count_of = counts.data();
  detail::for_each_chunk(
      "count cells", 0, size(), KOKKOS_LAMBDA(detail::Chunk chunk) {
        Index3 cell[detail::Chunk::longest];
        for (int i = 0; i < chunk.length; ++i) cell[i] = geometry.cell_of(particles.position(chunk.first + i));
        for (int i = 0; i < chunk.length; ++i) {
          const std::int64_t place = cells.contains(cell[i]) ? cells.offset(cell[i]) : outside;
          places[chunk.first + i] = place;
          count_up(count_of[place], concurrent);
        }
      });

  std::int64_t strays = 0;
  Kokkos::deep_copy(strays, Kokkos::subview(counts, outside));
  if (strays > 0) {
    throw Error(fmt::format("{} of the particles '{}' lie outside this rank's cells; migrate first", strays, name()));
  }
  return Kokkos::subview(counts, std::pair<std::int64_t, std::int64_t>(0, outside));
}

std::int64_t Particles::most_in_a_cell() const {
  const Storage<std::int64_t> counts = count_by_cell();
  std::int64_t most = 0;
  Kokkos::parallel_reduce(
      "fullest cell", Range(0, grid().cells().size()),
      KOKKOS_LAMBDA(std::int64_t cell, std::int64_t& so_far) {
        so_far = counts(cell) > so_far ? counts(cell) : so_far;
      },
      Kokkos::Max<std::int64_t>(most));
  return std::max<std::int64_t>(most, 0);
}

void Particles::sort_by_cell() {
  // This is a counting sort. Each particle's entry in `places` is first its cell, and then where it goes.
  const Storage<std::int64_t> next = count_by_cell();
  const Storage<std::int64_t> places = store_->places;
  const ParticleView particles = view();
  const bool concurrent = is_concurrent();
  if (store_->tiles) store_->tiles->truncate(0);
  Kokkos::parallel_scan(
      "start cells", Range(0, grid().cells().size()),
      KOKKOS_LAMBDA(std::int64_t cell, std::int64_t& before, bool final) {
        const std::int64_t count = next(cell);
        if (final) next(cell) = before;
        before += count;
      });
  Kokkos::parallel_for(
      "take places", Range(0, size()),
      KOKKOS_LAMBDA(std::int64_t p) { places(p) = count_up(next(places(p)), concurrent); });

  // It moves a column at a time, so that sorting does not double the memory.
  const Storage<double> sorted = allocate<double>("sorted column", size());
  for (int column = 0; column < store_->columns(); ++column) {
    Kokkos::parallel_for(
        "sort column", Range(0, size()),
        KOKKOS_LAMBDA(std::int64_t p) { sorted(places(p)) = particles.columns()(column, p); });
    Kokkos::parallel_for(
        "store column", Range(0, size()),
        KOKKOS_LAMBDA(std::int64_t p) { particles.columns()(column, p) = sorted(p); });
  }
}

}  // namespace rondo
