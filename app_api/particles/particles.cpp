#include <fmt/format.h>

#include <algorithm>

#include <rondo/deposit.hpp>

#include "app_api/particles/packed_particles.hpp"
#include "app_api/particles/particle_store.hpp"

namespace rondo {
namespace detail {

void require_shape(const Grid& grid, int order) {
  if (order < 1 || order > 3) throw Error(fmt::format("a shape has order 1, 2 or 3, not {}", order));
  if (grid.spec().halo >= halo_for_shape(order)) return;
  throw Error(fmt::format("a shape of order {} needs a halo of {}, and the grid has {}; call deepen_halo", order,
                          halo_for_shape(order), grid.spec().halo));
}

}  // namespace detail

Particles::Particles(Grid grid, std::string name, std::vector<std::string> attributes)
    : store_(std::make_shared<detail::ParticleStore>(std::move(grid), std::move(name), std::move(attributes))) {
  detail::GridState::of(store_->grid).add(store_);
}

const Grid& Particles::grid() const { return store_->grid; }
const std::string& Particles::name() const { return store_->name; }
std::span<const std::string> Particles::attributes() const { return store_->attributes; }
std::int64_t Particles::size() const { return store_->size; }
ParticleView Particles::view() const { return store_->view(); }
Storage<std::int64_t> Particles::scratch() const { return store_->places; }
void Particles::reserve(std::int64_t capacity) { store_->reserve(capacity); }
void Particles::migrate(const WallRule& rule, Caller caller) { store_->migrate_and_sort(rule, caller); }

int Particles::attribute(std::string_view attribute_name) const {
  const auto found = std::ranges::find(attributes(), attribute_name);
  if (found == attributes().end()) {
    throw Error(fmt::format("the particles '{}' were made without the attribute '{}'", name(), attribute_name));
  }
  return static_cast<int>(found - attributes().begin());
}

std::vector<Particle> Particles::copy_to_host() const {
  return detail::particles_in(store_->records(0, size()), store_->columns());
}

void Particles::add(std::span<const Particle> particles) {
  store_->append_records(detail::records_of(particles), detail::ParticleColumns::fixed);
}

std::vector<Particle> Particles::take_marked() {
  const detail::HostCopy<std::int64_t> places(store_->places.data(), size());
  std::int64_t count = 0;
  for (std::int64_t p = 0, end = size(); p < end; ++p) {
    if (places.data()[p] != 0) places.data()[count++] = p;
  }
  const std::span<const std::int64_t> marked(places.data(), count);
  std::vector<Particle> taken = store_->particles_at(marked);
  store_->remove(marked);
  if (count > 0) store_->sort_into_tiles();
  return taken;
}

}  // namespace rondo
