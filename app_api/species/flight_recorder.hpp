#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include <rondo/species.hpp>

#include "app_api/species/flight.hpp"

namespace rondo::detail {

/// Turns the flights of one species into the crossings and landings that have been asked for. A list is filled for as
/// long as someone else holds it.
class FlightRecorder {
 public:
  std::shared_ptr<std::vector<Crossing>> watch_plane(Plane plane, const Geometry& geometry);
  std::shared_ptr<std::vector<Landing>> watch_landings();

  /// Returns what the next kernel is to write into the log.
  FlightWatch watch(const Species& species, const ElectrodeView& electrodes);
  FlightLog& log() { return log_; }
  /// Follows the flights in the log, which are of the step of length `dt` that begins in these surroundings.
  void follow_logged(const Species& species, const Surroundings& around, double dt);

  /// A landing at a face with a wall rule is complete only once the rule has run. `pushed` is the particle as the
  /// migration has found it, and `returned` has no weight unless the rule has put it back.
  void note_wall_rule(const Particle& pushed, const Particle& returned, const Geometry& geometry);
  void end_migration() { awaiting_rule_.clear(); }

 private:
  using ParticleKey = std::tuple<std::uint64_t, double, double, double>;

  struct WatchedPlane {
    Plane plane;
    std::shared_ptr<std::vector<Crossing>> crossings;
  };

  static ParticleKey key_of(const Particle& particle) {
    return {particle.id, particle.position.x, particle.position.y, particle.position.z};
  }

  std::vector<WatchedPlane> planes_;
  /// This has all planes that were ever watched, and a periodic face twice.
  std::vector<Plane> images_;
  Storage<Plane> images_in_kernels_;
  std::vector<std::shared_ptr<std::vector<Landing>>> landings_;
  FlightLog log_;
  std::map<ParticleKey, Landing> awaiting_rule_;
};

/// Returns the plane, moved onto a face that it misses only through rounding. Returns nothing if it lies outside the
/// domain, or across an axis along which particles do not move.
std::optional<Plane> plane_within(Plane plane, const Geometry& geometry);

}  // namespace rondo::detail
