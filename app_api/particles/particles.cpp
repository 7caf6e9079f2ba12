#include <fmt/format.h>

#include <algorithm>

#include <rondo/particles.hpp>

#include "app_api/particles/records.hpp"

namespace rondo {
namespace {

void write_records(const Storage<double>& records, int width, const ParticleView& particles, std::int64_t first,
                   int columns) {
  Kokkos::parallel_for(
      "write records", Range(0, static_cast<std::int64_t>(records.size()) / width), KOKKOS_LAMBDA(std::int64_t i) {
        for (int column = 0; column < columns; ++column) {
          particles.column(column, first + i) = column < width ? records(i * width + column) : 0;
        }
      });
}

}  // namespace

Particles::Particles(Grid grid, std::string name, std::vector<std::string> attributes)
    : grid_(std::move(grid)), name_(std::move(name)), attributes_(std::move(attributes)) {}

int Particles::attribute(std::string_view attribute_name) const {
  const auto found = std::ranges::find(attributes_, attribute_name);
  if (found == attributes_.end()) {
    throw Error(fmt::format("the particles '{}' were made without the attribute '{}'", name_, attribute_name));
  }
  return static_cast<int>(found - attributes_.begin());
}

std::vector<Particle> Particles::copy_to_host() const {
  constexpr int width = ParticleView::fixed_columns;
  const std::vector<double> records =
      detail::read_records(view(), size_, width, KOKKOS_LAMBDA(std::int64_t p) { return p; });
  std::vector<Particle> particles(size_);
  for (std::int64_t p = 0; p < size_; ++p) particles[p] = detail::particle_in(std::span(records).subspan(p * width));
  return particles;
}

void Particles::reserve(std::int64_t capacity) {
  if (capacity <= capacity_) return;
  // An odd number of cache lines, so that the columns of a particle do not compete for one cache set.
  const std::int64_t pitch = ((capacity + 7) / 8 | 1) * 8;
  const Storage<double> larger = allocate<double>(name_, pitch * columns());
  for (int column = 0; column < columns(); ++column) {
    Kokkos::deep_copy(Storage<double>(larger.data() + column * pitch, size_),
                      Storage<double>(values_.data() + column * capacity_, size_));
  }
  values_ = larger;
  places_ = allocate<std::int64_t>(name_ + " places", pitch);
  capacity_ = pitch;
}

void Particles::add(std::span<const Particle> particles) {
  constexpr int width = ParticleView::fixed_columns;
  append_records({reinterpret_cast<const double*>(particles.data()), particles.size() * width}, width);
}

void Particles::append_records(std::span<const double> records, int width) {
  if (records.empty()) return;
  const std::int64_t total = size_ + std::ssize(records) / width;
  if (total > capacity_) reserve(total + total / 2);
  write_records(detail::to_kernels(records), width, view(), size_, columns());
  size_ = total;
}

void Particles::sort_by_cell() {
  const Geometry geometry = grid_.geometry();
  const Box cells = grid_.cells();
  const ParticleView particles = view();
  const Storage<std::int64_t> places = places_;

  // A counting sort. Each particle's entry in `places` is first its cell, and then where it goes.
  const Storage<std::int64_t> next = allocate<std::int64_t>("cell counts", cells.size());
  Kokkos::deep_copy(next, 0);
  std::int64_t strays = 0;
  Kokkos::parallel_reduce(
      "count cells", Range(0, size_),
      KOKKOS_LAMBDA(std::int64_t p, std::int64_t& outside) {
        const Index3 cell = geometry.cell_of(particles.position(p));
        if (cells.contains(cell)) {
          places(p) = cells.offset(cell);
          Kokkos::atomic_add(&next(places(p)), std::int64_t{1});
        } else {
          ++outside;
        }
      },
      strays);
  if (strays > 0) {
    throw Error(
        fmt::format("{} of the particles '{}' lie outside this rank's cells; migrate before sorting", strays, name_));
  }
  Kokkos::parallel_scan(
      "start cells", Range(0, cells.size()), KOKKOS_LAMBDA(std::int64_t cell, std::int64_t& before, bool final) {
        const std::int64_t count = next(cell);
        if (final) next(cell) = before;
        before += count;
      });
  Kokkos::parallel_for(
      "take places", Range(0, size_),
      KOKKOS_LAMBDA(std::int64_t p) { places(p) = Kokkos::atomic_fetch_add(&next(places(p)), std::int64_t{1}); });

  // A column at a time, so that sorting does not double the memory.
  const Storage<double> sorted = allocate<double>("sorted column", size_);
  for (int column = 0; column < columns(); ++column) {
    Kokkos::parallel_for(
        "sort column", Range(0, size_),
        KOKKOS_LAMBDA(std::int64_t p) { sorted(places(p)) = particles.column(column, p); });
    Kokkos::deep_copy(Storage<double>(values_.data() + column * capacity_, size_), sorted);
  }
}

}  // namespace rondo
