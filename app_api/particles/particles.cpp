#include <fmt/format.h>

#include <algorithm>

#include <rondo/deposit.hpp>

#include "app_api/particles/particle_store.hpp"
#include "app_api/particles/records.hpp"

namespace rondo {
namespace {

void write_records(const Storage<double>& records, int width, const ParticleView& particles, std::int64_t first,
                   int columns) {
  Kokkos::parallel_for(
      "write records", Range(0, static_cast<std::int64_t>(records.size()) / width), KOKKOS_LAMBDA(std::int64_t i) {
        for (int column = 0; column < columns; ++column) {
          particles.columns()(column, first + i) = column < width ? records(i * width + column) : 0;
        }
      });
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
          particles.columns()(column, places(i)) = particles.columns()(column, sources(i));
        }
      });
}

std::vector<Particle> particles_in(std::span<const double> records, int width) {
  std::vector<Particle> particles(records.size() / width);
  for (std::size_t p = 0; p < particles.size(); ++p) particles[p] = detail::particle_in(records.subspan(p * width));
  return particles;
}

}  // namespace

namespace detail {

void ParticleStore::reserve(std::int64_t count) {
  if (count <= capacity) return;
  // An odd number of cache lines, so that the columns of a particle do not compete for one cache set.
  const std::int64_t pitch = ((count + 7) / 8 | 1) * 8;
  const Storage<double> larger = allocate<double>(name, pitch * columns());
  for (int column = 0; column < columns(); ++column) {
    Kokkos::deep_copy(Storage<double>(larger.data() + column * pitch, size),
                      Storage<double>(values.data() + column * capacity, size));
  }
  values = larger;
  places = allocate<std::int64_t>(name + " places", pitch);
  capacity = pitch;
}

void ParticleStore::append_records(std::span<const double> records, int width) {
  if (records.empty()) return;
  const std::int64_t total = size + std::ssize(records) / width;
  if (total > capacity) reserve(total + total / 2);
  write_records(to_kernels(records), width, view(), size, columns());
  size = total;
}

std::vector<double> ParticleStore::records(std::int64_t first, std::int64_t count) const {
  return read_records(view(), count, columns(), KOKKOS_LAMBDA(std::int64_t i) { return first + i; });
}

std::vector<double> ParticleStore::extract(std::int64_t count) {
  if (count == 0) return {};
  std::vector<double> records = read_places(view(), places, count, columns());
  close_gaps(view(), size, columns(), places, count);
  size -= count;
  return records;
}

void require_shape(const Grid& grid, int order) {
  if (order < 1 || order > 3) throw Error(fmt::format("a shape has order 1, 2 or 3, not {}", order));
  if (grid.spec().halo >= halo_for_shape(order)) return;
  throw Error(fmt::format("a shape of order {} needs a halo of {}, and the grid has {}; call deepen_halo", order,
                          halo_for_shape(order), grid.spec().halo));
}

}  // namespace detail

Particles::Particles(Grid grid, std::string name, std::vector<std::string> attributes)
    : store_(std::make_shared<detail::ParticleStore>(std::move(grid), std::move(name), std::move(attributes))) {
  detail::GridState::of(store_->grid).admit(store_);
}

const Grid& Particles::grid() const { return store_->grid; }
const std::string& Particles::name() const { return store_->name; }
std::span<const std::string> Particles::attributes() const { return store_->attributes; }
std::int64_t Particles::size() const { return store_->size; }
ParticleView Particles::view() const { return store_->view(); }
Storage<std::int64_t> Particles::scratch() const { return store_->places; }
void Particles::reserve(std::int64_t capacity) { store_->reserve(capacity); }
void Particles::migrate(const WallRule& rule) { store_->migrate(rule); }

int Particles::attribute(std::string_view attribute_name) const {
  const auto found = std::ranges::find(attributes(), attribute_name);
  if (found == attributes().end()) {
    throw Error(fmt::format("the particles '{}' were made without the attribute '{}'", name(), attribute_name));
  }
  return static_cast<int>(found - attributes().begin());
}

std::vector<Particle> Particles::copy_to_host() const {
  return particles_in(store_->records(0, size()), store_->columns());
}

void Particles::add(std::span<const Particle> particles) {
  constexpr int width = detail::ParticleColumns::fixed;
  store_->append_records({reinterpret_cast<const double*>(particles.data()), particles.size() * width}, width);
}

std::vector<Particle> Particles::take_marked() {
  const detail::HostCopy<std::int64_t> places(store_->places.data(), size());
  std::int64_t count = 0;
  for (std::int64_t p = 0, end = size(); p < end; ++p) {
    if (places.data()[p] != 0) places.data()[count++] = p;
  }
  places.write_back();
  return particles_in(store_->extract(count), store_->columns());
}

}  // namespace rondo
