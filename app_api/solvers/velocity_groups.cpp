#include "app_api/solvers/velocity_groups.hpp"

#include <algorithm>
#include <numeric>

#include "app_api/array/host_copy.hpp"
#include "app_api/particles/kinematics.hpp"

namespace rondo::detail {
namespace {

constexpr int most_groups = 16;
constexpr int rapidity_bins = 64;

/// A vector along the velocity whose length is the rapidity. In it, bunches of any energy lie well apart.
KOKKOS_INLINE_FUNCTION Vec3 rapidity_of(Vec3 velocity) {
  const double speed = sqrt(dot(velocity, velocity));
  return speed > 0 ? velocity * (atanh(fmin(speed / constants::c, 1 - 1e-16)) / speed) : Vec3{};
}

/// Bins of equal width for each component of a group's rapidities.
struct RapidityBins {
  KOKKOS_FUNCTION int bin_of(Vec3 rapidity, int axis) const {
    const double place = range[axis] > 0 ? (rapidity[axis] - lowest[axis]) / range[axis] : 0;
    return static_cast<int>(fmin(fmax(place * rapidity_bins, 0.0), rapidity_bins - 1.0));
  }

  Vec3 lowest;
  Vec3 range;
};

/// The sums of weight, and of weight times velocity over c.
struct Flux {
  Vec3 beta() const { return weighted_beta / weight; }
  friend Flux operator+(Flux a, Flux b) { return {a.weight + b.weight, a.weighted_beta + b.weighted_beta}; }

  double weight = 0;
  Vec3 weighted_beta;
};

/// The particles from a bin on leave their group.
struct GroupSplit {
  /// The mean relative error of 1/gamma^2, and so of the force along the beam, that the split removes.
  double gain = 0;
  RapidityBins bins{};
  int axis = 0;
  int first_bin = 0;
};

RapidityBins bins_for(const VelocityGroup& group, const Particles& particles) {
  // The highest values of the components, and then of their negatives.
  const Storage<double> bounds = to_kernels<double>(std::vector(6, -HUGE_VAL));
  Kokkos::parallel_for(
      "range of rapidities", Range(0, particles.size()), KOKKOS_LAMBDA(std::int64_t p) {
        if (!group.contains(p)) return;
        const Vec3 rapidity = rapidity_of(group.velocities(p));
        for (int i = 0; i < 6; ++i) Kokkos::atomic_fetch_max(&bounds(i), i < 3 ? rapidity[i] : -rapidity[i - 3]);
      });
  std::vector<double> most = to_host(bounds, 6);
  particles.grid().ranks().allreduce(most, most, Max{});
  const Vec3 lowest{-most[3], -most[4], -most[5]};
  return {lowest, Vec3{most[0], most[1], most[2]} - lowest};
}

/// The bins of x, then of y and of z. The terms are rounded so that they add up exactly, in any order.
std::vector<Flux> flux_by_bin(const VelocityGroup& group, const Particles& particles, const RapidityBins& bins) {
  const auto weight = KOKKOS_LAMBDA(std::int64_t p) { return group.weight(p); };
  const double rounder = rounder_for(2 * global_sum("group's weight", particles.grid(), particles.size(), weight));
  const Storage<Flux> sums = to_kernels<Flux>(std::vector<Flux>(3UL * rapidity_bins));
  Kokkos::parallel_for(
      "flux by rapidity", Range(0, particles.size()), KOKKOS_LAMBDA(std::int64_t p) {
        if (!group.contains(p)) return;
        const Vec3 rapidity = rapidity_of(group.velocities(p));
        const double rounded_weight = (group.weight(p) + rounder) - rounder;
        const Vec3 weighted_beta = group.velocities(p) * (rounded_weight / constants::c);
        for (int axis = 0; axis < 3; ++axis) {
          Flux& sum = sums(axis * rapidity_bins + bins.bin_of(rapidity, axis));
          Kokkos::atomic_add(&sum.weight, rounded_weight);
          for (int i = 0; i < 3; ++i) Kokkos::atomic_add(&sum.weighted_beta[i], (weighted_beta[i] + rounder) - rounder);
        }
      });
  std::vector<Flux> fluxes = to_host(sums, std::ssize(sums));
  particles.grid().ranks().allreduce(fluxes, fluxes);
  return fluxes;
}

/// The mean error in the logarithm of 1/gamma^2 when two sets of particles are given one speed.
double error_of_common_speed(Flux a, Flux b, double beta) {
  const auto log_factor = [](double squared) { return std::log(std::max(1 - squared, 1e-15)); };
  const auto error = [&](Flux part) {
    return part.weight * std::abs(log_factor(beta * beta) - log_factor(dot(part.beta(), part.beta())));
  };
  return (error(a) + error(b)) / (a.weight + b.weight);
}

/// What splitting a group into these two gains, or 0 if they should stay together. Particles that cross from one group
/// to another would make a steady flow look unsteady, and a flow in all directions has no frame of rest. So without a
/// gap between the parts, only a loaded bunch is split, and only by speed.
double gain_of_split(Flux a, Flux b, bool has_gap, bool is_injected) {
  const auto length = [](Vec3 vector) { return std::sqrt(dot(vector, vector)); };
  if (has_gap) {
    const double gain = error_of_common_speed(a, b, length((a + b).beta()));
    return gain > 0.01 ? gain : 0;
  }
  if (is_injected || dot(a.beta(), b.beta()) < 0.9 * length(a.beta()) * length(b.beta())) return 0;
  const double mean_speed = (length(a.weighted_beta) + length(b.weighted_beta)) / (a.weight + b.weight);
  const double gain = error_of_common_speed(a, b, mean_speed);
  return gain > 0.1 ? gain : 0;
}

GroupSplit best_split(const VelocityGroup& group, const Species& species) {
  const RapidityBins bins = bins_for(group, species.particles());
  GroupSplit best;
  if (!(std::max({bins.range.x, bins.range.y, bins.range.z}) > 1e-3)) return best;
  const std::vector<Flux> fluxes = flux_by_bin(group, species.particles(), bins);
  for (int axis = 0; axis < 3; ++axis) {
    const std::span row(&fluxes[std::size_t{rapidity_bins} * axis], rapidity_bins);
    for (int bin = 1; bin < rapidity_bins; ++bin) {
      const Flux below = std::reduce(row.begin(), row.begin() + bin);
      const Flux above = std::reduce(row.begin() + bin, row.end());
      const double lighter = std::min(below.weight, above.weight);
      if (lighter == 0) continue;
      const bool has_gap = row[bin].weight < 1e-3 * lighter;
      const double gain = gain_of_split(below, above, has_gap, species.spec().injection.has_value());
      if (gain > best.gain) best = {gain, bins, axis, bin};
    }
  }
  return best;
}

VelocityGroup split_off(const VelocityGroup& group, const GroupSplit& split, int number) {
  Kokkos::parallel_for(
      "split group", Range(0, std::ssize(group.numbers)), KOKKOS_LAMBDA(std::int64_t p) {
        if (group.contains(p) && split.bins.bin_of(rapidity_of(group.velocities(p)), split.axis) >= split.first_bin)
          group.numbers(p) = number;
      });
  return {group.particles, group.velocities, group.numbers, number};
}

VelocityGroup whole_species(const Species& species, const Surroundings& around) {
  const std::int64_t size = species.particles().size();
  const VelocityGroup all{species.particles().view(), species.centred_momenta(around),
                          allocate<std::uint8_t>("velocity groups", size)};
  Kokkos::parallel_for(
      "velocities", Range(0, size), KOKKOS_LAMBDA(std::int64_t p) {
        all.velocities(p) = velocity_of(all.velocities(p));
        all.numbers(p) = 0;
      });
  return all;
}

}  // namespace

bool is_warm_plasma(const SpeciesSpec& species) {
  return species.loading && species.loading->thermal_speed != Vec3{} && !species.injection;
}

std::vector<VelocityGroup> group_by_velocity(const Species& species, const Surroundings& around, bool is_steady_flow) {
  std::vector groups{whole_species(species, around)};
  if (is_steady_flow || is_warm_plasma(species.spec())) return groups;

  std::vector splits{best_split(groups[0], species)};
  while (groups.size() < most_groups) {
    const auto next = std::ranges::max_element(splits, {}, &GroupSplit::gain) - splits.begin();
    if (splits[next].gain == 0) break;
    groups.push_back(split_off(groups[next], splits[next], static_cast<int>(groups.size())));
    splits[next] = best_split(groups[next], species);
    splits.push_back(best_split(groups.back(), species));
  }
  return groups;
}

}  // namespace rondo::detail
