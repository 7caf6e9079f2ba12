#pragma once

#include <span>

#include "app_api/particles/routing.hpp"

namespace rondo::detail {

/// The second half of one store's migration.
struct PendingMigration {
  ParticleStore& store;
  const Departures& departures;
  /// This is as `ParticleStore::send` takes it.
  std::uint64_t announced_rounds;
};

/// Sends the departures of several stores of one grid. Those without announced rounds share one message to each
/// neighbour. Collective.
void send_departures(std::span<const PendingMigration> migrations, Caller caller);

}  // namespace rondo::detail
