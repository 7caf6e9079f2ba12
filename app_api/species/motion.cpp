#include "app_api/species/motion.hpp"

#include <algorithm>

#include "app_api/grid/halo_check.hpp"
#include "app_api/particles/records.hpp"

namespace rondo::detail {
namespace {

bool feels_edges(const Species& species, const Surroundings& around) {
  return around.feels_edges && around.feels_edges(species.spec().name);
}

Vec3 constant_part(const std::array<Profile, 3>& field) {
  Vec3 value;
  for (int axis = 0; axis < 3; ++axis) value[axis] = field[axis].is_constant() ? field[axis]({}) : 0;
  return value;
}

/// The other components, at each particle from `first` on. Empty if there are none.
Storage<Vec3> varying_part(const std::array<Profile, 3>& field, const Particles& particles, std::int64_t first,
                           double time) {
  if (std::ranges::all_of(field, &Profile::is_constant)) return {};
  const std::int64_t count = particles.size() - first;
  const ParticleView view = particles.view();
  const Storage<Vec3> values = allocate<Vec3>("external field", count);
  Kokkos::parallel_for(
      "positions", Range(0, count), KOKKOS_LAMBDA(std::int64_t i) { values(i) = view.position(first + i); });

  const HostCopy<Vec3> host(values.data(), count);
  Kokkos::parallel_for("external field", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, count),
                       [&](std::int64_t i) {
                         const Vec3 position = std::exchange(host.data()[i], {});
                         for (int axis = 0; axis < 3; ++axis) {
                           if (!field[axis].is_constant()) host.data()[i][axis] = field[axis](position, time);
                         }
                       });
  host.write_back();
  return values;
}

}  // namespace

Motion::Motion(const Species& species, const Surroundings& around, std::int64_t first)
    : geometry_(species.particles().grid().geometry()),
      particles_(species.particles().view()),
      first_(first),
      order_(species.spec().shape),
      mass_(species.spec().mass),
      charge_per_mass_(species.spec().charge / mass_),
      electric_(charge_per_mass_ == 0
                    ? FieldView<const Vec3>{}
                    : with_checked_halo(feels_edges(species, around) ? around.electric_on_edges : around.electric)),
      magnetic_(with_checked_halo(around.magnetic)),
      is_yee_(magnetic_ && !around.is_collocated),
      is_on_edges_(feels_edges(species, around)),
      uniform_electric_(constant_part(species.spec().external_e)),
      uniform_magnetic_(constant_part(species.spec().external_b)),
      own_electric_(varying_part(species.spec().external_e, species.particles(), first, around.time)),
      own_magnetic_(varying_part(species.spec().external_b, species.particles(), first, around.time)) {
  if (electric_ && electric_.box() != species.particles().grid().stored_nodes()) {
    throw Error("the surroundings of '" + species.spec().name + "' are of another grid, or from before its grid moved");
  }
  for (int axis = 0; axis < 3; ++axis) mobility_[axis] = geometry_.resolved(axis) ? 1 : 0;
  is_magnetised_ = magnetic_ || uniform_magnetic_ != Vec3{} || own_magnetic_.size() > 0;
  if (species.forces_.empty()) return;
  added_forces_ = allocate<AddedForce>("added forces", species.particles().size() - first);
  Kokkos::deep_copy(added_forces_, AddedForce{});
  for (const auto& force : species.forces_) force(species.particles(), first, around.time, added_forces_);
}

}  // namespace rondo::detail
