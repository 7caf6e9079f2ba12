#pragma once

#include "app_api/particles/moment_terms.hpp"
#include "app_api/species/central_moments.hpp"
#include "app_api/species/tile_motion.hpp"

namespace rondo::detail {

/// Takes the moments of a species from the chunks that one thread visits, with no pass before that.
///
/// The sums count from the means of one chunk, until they hold 256 times its weight. That origin lies within 16
/// standard deviations of their mean, whatever the distribution, so at most three digits cancel.
class RunningMoments {
 public:
  /// The momenta are behind the positions by `lag`.
  RunningMoments(double mass, double lag) : mass_(mass), lag_(lag) {}

  /// Takes the forces at the chunk's positions.
  void add(const TileWindow& tile, const TileMotion& motion, ParticleRange chunk, ChunkForces& forces);
  /// Joins the results of all threads, in their order.
  static CentralMoments total_of(std::span<RunningMoments> threads);

 private:
  /// Joins the sums to the total, and leaves them zero.
  void move_origin(const MomentOrigin& next);

  double mass_;
  double lag_;
  MomentOrigin origin_{};
  /// The sums can take so much more weight about this origin.
  double weight_left_ = 0;
  alignas(64) ChunkArray sums_[moment_count]{};
  /// Its means count from the origin too, so that their differences keep their digits.
  CentralMoments total_;
};

}  // namespace rondo::detail
