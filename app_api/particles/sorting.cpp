#include <fmt/format.h>

#include <rondo/detail/chunks.hpp>

#include "app_api/particles/particle_store.hpp"
#include "app_api/particles/tiles.hpp"

namespace rondo {
namespace {

/// Adds 1, and returns what was there.
KOKKOS_INLINE_FUNCTION std::int64_t count_up(std::int64_t& counter, bool concurrent) {
  return concurrent ? Kokkos::atomic_fetch_add(&counter, std::int64_t{1}) : counter++;
}

bool is_concurrent() { return Kokkos::DefaultExecutionSpace().concurrency() > 1; }

/// Returns the particles in each of the rank's cells. Unless `places` is null, it gets each particle's cell.
Storage<std::int64_t> count_in_cells(const Particles& all, std::int64_t* places) {
  const Geometry geometry = all.grid().geometry();
  const Box cells = all.grid().cells();
  const ParticleView particles = all.view();
  const bool concurrent = is_concurrent();

  // A further entry counts those that are in none of the cells.
  const std::int64_t outside = cells.size();
  const Storage<std::int64_t> counts = allocate<std::int64_t>("cell counts", outside + 1);
  Kokkos::deep_copy(counts, 0);
  std::int64_t* const count_of = counts.data();
  detail::for_each_chunk(
      "count cells", 0, all.size(), KOKKOS_LAMBDA(detail::Chunk chunk) {
        // Whole numbers of this size vectorise only as doubles.
        double offsets[detail::Chunk::longest];
        detail::for_each_in(chunk, [&](int i) {
          const Index3 cell = geometry.cell_of(particles.position(chunk.first + i)) - cells.lo;
          int passed = 0;
          for (int axis = 0; axis < 3; ++axis) passed += (cell[axis] >= 0) + (cell[axis] < cells.extent(axis));
          const double offset = (static_cast<double>(cell.z) * cells.extent(1) + cell.y) * cells.extent(0) + cell.x;
          offsets[i] = passed == 6 ? offset : static_cast<double>(outside);
        });
        for (int i = 0; i < chunk.length; ++i) count_up(count_of[static_cast<std::int64_t>(offsets[i])], concurrent);
        for (int i = 0; places != nullptr && i < chunk.length; ++i) {
          places[chunk.first + i] = static_cast<std::int64_t>(offsets[i]);
        }
      });

  std::int64_t strays = 0;
  Kokkos::deep_copy(strays, Kokkos::subview(counts, outside));
  if (strays > 0) {
    throw Error(
        fmt::format("{} of the particles '{}' lie outside this rank's cells; migrate first", strays, all.name()));
  }
  return Kokkos::subview(counts, std::pair<std::int64_t, std::int64_t>(0, outside));
}

}  // namespace

Storage<std::int64_t> Particles::count_by_cell() const { return count_in_cells(*this, nullptr); }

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
  const Storage<std::int64_t> next = count_in_cells(*this, store_->places.data());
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
