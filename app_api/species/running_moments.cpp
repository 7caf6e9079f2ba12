#include "app_api/species/running_moments.hpp"

#include <numeric>

namespace rondo::detail {
namespace {

/// Lets the means count from another origin.
void shift(CentralMoments& moments, const MomentOrigin& from, const MomentOrigin& to) {
  if (moments.weight == 0) return;
  for (int axis = 0; axis < 3; ++axis) {
    moments.x[axis] += from.position[axis] - to.position[axis];
    moments.u[axis] += from.momentum[axis] - to.momentum[axis];
  }
}

}  // namespace

void RunningMoments::add(const TileWindow& tile, const TileMotion& motion, ParticleRange chunk, ChunkForces& forces) {
  const Window& window = tile.window();
  const double weight = tile.kernels().total_weight(window, chunk);
  if (weight == 0) return;
  ChunkVectors momenta;
  motion.kick(chunk, forces, lag_, momenta);

  if (weight > weight_left_) {
    const auto mean_of = [&](const double* values) {
      return std::inner_product(values, values + chunk.length, window.weights + chunk.first, 0.0) / weight;
    };
    MomentOrigin means{};
    for (int axis = 0; axis < 3; ++axis) {
      means.position[axis] = mean_of(window.positions[axis] + chunk.first);
      means.momentum[axis] = mean_of(momenta.components[axis]);
    }
    move_origin(means);
    weight_left_ = 256 * weight;
  }
  weight_left_ -= weight;
  tile.kernels().add_moments(window, chunk, arrays_of(momenta), origin_, sums_);
}

void RunningMoments::move_origin(const MomentOrigin& next) {
  MomentSums sums;
  for (int moment = 0; moment < moment_count; ++moment) {
    sums[moment] = std::reduce(std::begin(sums_[moment]), std::end(sums_[moment]));
    std::ranges::fill(sums_[moment], 0);
  }
  total_ = total_ + CentralMoments::from(sums, {}, mass_);
  shift(total_, origin_, next);
  origin_ = next;
}

CentralMoments RunningMoments::total_of(std::span<RunningMoments> threads) {
  CentralMoments total;
  MomentOrigin origin{};
  for (RunningMoments& thread : threads) {
    if (total.weight == 0) origin = thread.origin_;
    thread.move_origin(origin);
    total = total + thread.total_;
  }
  shift(total, origin, {});
  return total;
}

}  // namespace rondo::detail
