#include "app_api/species/running_moments.hpp"

#include <numeric>

namespace rondo::detail {

void RunningMoments::add(const TileWindow& tile, const TileMotion& motion, ParticleRange chunk, ChunkForces& forces) {
  const Window& window = tile.window();
  const double weight = tile.kernels().total_weight(window, chunk);
  if (weight == 0) return;
  ChunkVectors momenta;
  motion.kick(chunk, forces, lag_, momenta);

  if (weight > weight_left_) {
    drain();
    const auto mean_of = [&](const double* values) {
      return std::inner_product(values, values + chunk.length, window.weights + chunk.first, 0.0) / weight;
    };
    for (int axis = 0; axis < 3; ++axis) {
      origin_.position[axis] = mean_of(window.positions[axis] + chunk.first);
      origin_.momentum[axis] = mean_of(momenta.components[axis]);
    }
    weight_left_ = 256 * weight;
  }
  weight_left_ -= weight;
  tile.kernels().add_moments(window, chunk, arrays_of(momenta), origin_, sums_);
}

void RunningMoments::drain() {
  MomentSums sums;
  for (int moment = 0; moment < moment_count; ++moment) {
    sums[moment] = std::reduce(std::begin(sums_[moment]), std::end(sums_[moment]));
    std::ranges::fill(sums_[moment], 0);
  }
  total_ = total_ + CentralMoments::from(sums, origin_, mass_);
}

CentralMoments RunningMoments::total_of(std::span<RunningMoments> threads) {
  CentralMoments total;
  for (RunningMoments& thread : threads) {
    thread.drain();
    total = total + thread.total_;
  }
  return total;
}

}  // namespace rondo::detail
