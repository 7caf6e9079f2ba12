#pragma once

#include <span>
#include <vector>

#include "app_api/particles/particle_store.hpp"

namespace rondo::detail {

/// The particles that leave a rank in a migration. They are still in its array.
struct Departures {
  /// The destination of a particle that disappears.
  static constexpr int nowhere = -1;

  /// Their places rise.
  std::vector<std::int64_t> places;
  std::vector<int> ranks;
};

/// Finds where the marked particles and those from `first` on belong. On the way it applies the rule to those beyond a
/// wall, and wraps positions around periodic axes. `neighbours` are the ranks that are tried first. Not collective.
Departures route_particles(const ParticleStore& store, std::int64_t first, const Particles::WallRule& rule,
                           std::span<const int> neighbours);

}  // namespace rondo::detail
