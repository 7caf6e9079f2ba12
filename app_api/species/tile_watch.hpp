#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "app_api/particles/tile_window.hpp"
#include "app_api/species/flight_log.hpp"

namespace rondo::detail {

/// A `FlightWatch` for the particles that a window has moved onto. It does not look for a bound or a plane that is
/// further from all of them than light goes in the step.
class TileWatch {
 public:
  TileWatch(const FlightWatch& watch, const TileWindow& tile, int order, double dt) : watch_(watch), tile_(tile) {
    const Window& window = tile.window();
    for (int k = 0; watch.is_on && k < tile.dimensions(); ++k) {
      const int axis = window.axes[k];
      const auto in_cells = [&](double position) { return (position - window.lo[k]) * window.inverse_spacing[k]; };
      // The window knows the lowest node of each shape, which is less than (order + 1) / 2 cells below its particle.
      const double reach = 1.01 * constants::c * std::abs(dt) * window.inverse_spacing[k] + 0.01;
      const double lo = window.first[k] - reach;
      const double hi = window.last[k] + (order + 1) / 2.0 + reach;
      bounds_.lo[k] = in_cells(watch.lo[axis]);
      bounds_.hi[k] = in_cells(watch.hi[axis]);
      is_near_bounds_ = is_near_bounds_ || lo <= bounds_.lo[k] || hi >= bounds_.hi[k];
      is_near_planes_ = is_near_planes_ || std::ranges::any_of(planes(), [&](Plane plane) {
                          return plane.axis == axis && lo <= in_cells(plane.position) && in_cells(plane.position) <= hi;
                        });
    }
  }

  /// Marks the particles whose flights are wanted. `leavers` are those that have left their tile.
  ChunkMask find_wanted(ParticleRange chunk, const ChunkVectors& from, const ParticleView& view,
                        ChunkMask leavers) const {
    const ChunkMask touching = is_near_planes_ ? find_touching_planes(chunk, from, view) : 0;
    if (!is_near_bounds_ || leavers == 0) return touching;
    return touching | tile_.kernels().find_outside(tile_.window(), chunk, bounds_, tile_.dimensions());
  }

 private:
  std::span<const Plane> planes() const { return {watch_.planes.data(), watch_.planes.size()}; }

  ChunkMask find_touching_planes(ParticleRange chunk, const ChunkVectors& from, const ParticleView& view) const {
    ChunkMask touching = 0;
    for (const Plane plane : planes()) {
      const double* const starts = from.components[plane.axis];
      const double* const ends = &view.columns()(plane.axis, chunk.first);
      // The first loop vectorises, and most chunks need no second one.
      std::int64_t count = 0;
      for (int i = 0; i < chunk.length; ++i) count += FlightWatch::touches(plane.position, starts[i], ends[i]);
      for (int i = 0; count > 0 && i < chunk.length; ++i) {
        touching |= ChunkMask{FlightWatch::touches(plane.position, starts[i], ends[i])} << i;
      }
    }
    return touching;
  }

  const FlightWatch& watch_;
  const TileWindow& tile_;
  PlaceBounds bounds_{};
  bool is_near_bounds_ = false;
  bool is_near_planes_ = false;
};

/// The flights that one thread has yet to add to the log. A push reads no ids, so each would miss the cache. They are
/// read later, many at once.
class PendingFlights {
 public:
  void add(const Flight& without_id, std::int64_t place) {
    flights_.push_back(without_id);
    places_.push_back(place);
  }

  bool are_many() const { return flights_.size() >= 128; }

  void move_into(FlightLog& log, const ParticleView& view) {
    for (std::size_t i = 0; log.watch().needs_ids && i < places_.size(); ++i)
      flights_[i].particle.id = view.id(places_[i]);
    log.add(flights_);
    flights_.clear();
    places_.clear();
  }

 private:
  std::vector<Flight> flights_;
  std::vector<std::int64_t> places_;
};

}  // namespace rondo::detail
