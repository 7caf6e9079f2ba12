#pragma once

#include <span>
#include <string>
#include <vector>

#include <rondo/particles.hpp>

#include "app_api/grid/grid_state.hpp"

namespace rondo::detail {

/// The arrays behind Particles.
class ParticleStore : public DistributedData {
 public:
  static ParticleStore& of(const Particles& particles) { return *particles.store_; }

  ParticleStore(Grid owner, std::string own_name, std::vector<std::string> attribute_names)
      : grid(std::move(owner)), name(std::move(own_name)), attributes(std::move(attribute_names)) {}

  int columns() const { return ParticleColumns::fixed + static_cast<int>(attributes.size()); }
  ParticleView view() const { return ParticleView({values.data(), capacity}); }

  void reserve(std::int64_t count);
  /// Records are particles with their first `width` columns side by side.
  void append_records(std::span<const double> records, int width);
  /// The whole records of a run of particles.
  std::vector<double> records(std::int64_t first, std::int64_t count) const;
  /// Removes the particles at the first `count` of `places`, which must rise, and returns their whole records.
  std::vector<double> extract(std::int64_t count);

  void migrate(const Particles::WallRule& rule);
  /// Adds whole records on the ranks that own their cells, after the rule has had those beyond a wall. Collective.
  void deliver(std::vector<double> strays, const Particles::WallRule& rule = {});
  void follow(Exchange& /*nodes*/) override { migrate({}); }

  Grid grid;
  std::string name;
  std::vector<std::string> attributes;
  std::int64_t size = 0;
  std::int64_t capacity = 0;
  Storage<double> values;
  /// Room for one number per particle, for migrating and sorting.
  Storage<std::int64_t> places;
};

}  // namespace rondo::detail
