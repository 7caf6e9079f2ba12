#include <optional>
#include <utility>

#include <rondo/deposit.hpp>
#include <rondo/moments.hpp>

#include "app_api/particles/moment_terms.hpp"
#include "app_api/species/central_moments.hpp"
#include "app_api/species/periodic_unwrapping.hpp"
#include "app_api/species/tile_motion.hpp"

namespace rondo {
namespace {

/// The kernel that gives each particle's weight times a factor.
struct Weighted {
  KOKKOS_FUNCTION double operator()(std::int64_t p) const { return factor * particles.weight(p); }

  ParticleView particles;
  double factor;
};

/// The total weight, and the means of the position and of the momentum as it is stored.
struct Means {
  double weight = 0;
  Vec3 position;
  Vec3 momentum;
};

/// Looks at one chunk in `stride`, and gives the weight of those alone.
Means means_of(const Particles& particles, int stride, SumScope scope) {
  const ParticleView view = particles.view();
  const std::int64_t size = particles.size();
  const auto add_chunk = KOKKOS_LAMBDA(std::int64_t number, PartialSums<7>& sums) {
    const detail::Chunk chunk(number * stride, 0, size);
    for (int column = 0; column < 6; ++column) {
      sums.add_over(chunk, column,
                    [&](int i) { return view.weight(chunk.first + i) * view.columns()(column, chunk.first + i); });
    }
    sums.add_over(chunk, 6, [&](int i) { return view.weight(chunk.first + i); });
  };
  const std::int64_t chunks = (detail::Chunk::needed_for(size) + stride - 1) / stride;
  const auto [x, y, z, ux, uy, uz, weight] = global_sums<7>("means", scope, chunks, add_chunk);
  return weight == 0 ? Means{} : Means{weight, Vec3{x, y, z} / weight, Vec3{ux, uy, uz} / weight};
}

Vec3 unwrapped_centre(const Particles& particles, const detail::PeriodicUnwrapping& cut, double weight) {
  const ParticleView view = particles.view();
  const std::int64_t size = particles.size();
  const auto add_chunk = KOKKOS_LAMBDA(std::int64_t number, PartialSums<3>& sums) {
    const detail::Chunk chunk(number, 0, size);
    for (int axis = 0; axis < 3; ++axis) {
      sums.add_over(chunk, axis, [&](int i) {
        return view.weight(chunk.first + i) * cut.unwrapped(axis, view.columns()(axis, chunk.first + i));
      });
    }
  };
  const auto [x, y, z] = global_sums<3>("centre", particles.grid(), detail::Chunk::needed_for(size), add_chunk);
  return Vec3{x, y, z} / weight;
}

/// Deposits each particle's weight times a factor.
void deposit_weights(const Species& species, double factor, const Sink<double>& sink) {
  detail::ParticleStore& store = detail::ParticleStore::of(species.particles());
  const int order = species.spec().shape;
  if (!store.tiles) return deposit(species.particles(), order, sink, Weighted{store.view(), factor});
  for_each_group(store, order, sink.rounder(), [&](int, detail::TileWindow& tile, const detail::Tiles::Group& group) {
    tile.expect_drain_into(sink);
    tile.for_each_chunk(group.chunks, false, [&](detail::ParticleRange chunk) {
      tile.kernels().deposit_density(tile.window(), chunk, factor);
    });
    tile.drain_into(sink);
  });
}

using detail::moment_count;
using MomentSums = std::array<double, moment_count>;

detail::MomentOrigin origin_at(const Means& means, const detail::PeriodicUnwrapping& unwrapping) {
  detail::MomentOrigin origin{};
  for (int axis = 0; axis < 3; ++axis) {
    origin.position[axis] = means.position[axis];
    origin.momentum[axis] = means.momentum[axis];
    origin.cut[axis] = unwrapping.cut()[axis];
    origin.period[axis] = unwrapping.period()[axis];
  }
  return origin;
}

MomentSums sum_in_kokkos(const Species& species, const detail::Motion& motion, const detail::MomentOrigin& origin,
                         SumScope scope) {
  const ParticleView view = species.particles().view();
  const std::int64_t size = species.particles().size();
  const double lag = species.lag();
  const auto add_chunk = KOKKOS_LAMBDA(std::int64_t number, PartialSums<moment_count>& sums) {
    const detail::Chunk chunk(number, 0, size);
    detail::ChunkForces forces;
    motion.gather(chunk, lag, forces);
    for (int i = 0; i < chunk.length; ++i) {
      const Vec3 x = view.position(chunk.first + i);
      const Vec3 u = forces.kick(i, view.momentum(chunk.first + i), lag);
      detail::add_moment_terms({x.x, x.y, x.z}, {u.x, u.y, u.z}, view.weight(chunk.first + i), origin,
                               [&](int moment, double term) { sums.add(moment, term); });
    }
  };
  return global_sums<moment_count>("moments", scope, detail::Chunk::needed_for(size), add_chunk);
}

MomentSums sum_in_tiles(const Species& species, const detail::Motion& motion, const detail::MomentOrigin& origin,
                        int wanted, SumScope scope) {
  detail::ParticleStore& store = detail::ParticleStore::of(species.particles());
  const bool is_exact = store.grid.reproducible();
  std::vector<detail::Subtotals<moment_count>> parts(detail::tile_parts(), {is_exact});
  for_each_group(store, motion.order(), 0, [&](int part, detail::TileWindow& tile, const detail::Tiles::Group& group) {
    const detail::TileMotion tile_motion(motion, tile);
    PartialSums<moment_count> sums(parts[part]);
    alignas(64) detail::ChunkArray terms[moment_count]{};
    const auto drain = [&] {
      for (int moment = 0; moment < wanted; ++moment) {
        const detail::LeadingBits leading = tile.kernels().take_leading_bits(terms[moment]);
        sums.add(moment, leading.coarse);
        sums.add(moment, leading.fine);
        if (leading.leaves_zeros) continue;
        for (double& rest : terms[moment]) sums.add(moment, std::exchange(rest, 0));
      }
    };
    tile.for_each_chunk(group.chunks, true, [&](detail::ParticleRange chunk) {
      detail::ChunkForces forces;
      detail::ChunkVectors momenta;
      tile_motion.gather(chunk, species.lag(), forces);
      tile_motion.kick(chunk, forces, species.lag(), momenta);
      tile.kernels().add_moments(tile.window(), chunk, detail::arrays_of(momenta), origin, terms);
      // An exact sum must get each particle's term by itself.
      if (is_exact) drain();
    });
    if (!is_exact) drain();
  });
  return detail::total_of<moment_count>(scope, parts);
}

/// Sweeps the particles once, and takes their momenta to the time of the positions on the way. The sums from the number
/// `wanted` on may be left zero.
MomentSums sum_moments(const Species& species, const Surroundings& around, const detail::MomentOrigin& origin,
                       int wanted, SumScope scope) {
  const detail::Motion motion(species, around);
  return detail::ParticleStore::of(species.particles()).tiles ? sum_in_tiles(species, motion, origin, wanted, scope)
                                                              : sum_in_kokkos(species, motion, origin, scope);
}

detail::CentralMoments central_moments(const MomentSums& sums, const Means& origin, double mass) {
  using enum detail::Moment;
  detail::CentralMoments moments{.weight = sums[of_one], .kinetic_energy = mass * sums[of_energy]};
  for (int axis = 0; axis < 3; ++axis) {
    const auto mean = [&](detail::Moment moment) { return sums[moment + axis] / sums[of_one]; };
    moments.x[axis] = origin.position[axis] + mean(of_x);
    moments.u[axis] = origin.momentum[axis] + mean(of_u);
    moments.xx[axis] = std::max(mean(of_xx) - mean(of_x) * mean(of_x), 0.0);
    moments.xu[axis] = mean(of_xu) - mean(of_x) * mean(of_u);
    moments.uu[axis] = mean(of_uu) - mean(of_u) * mean(of_u);
  }
  return moments;
}

/// Takes the origin from a sample, and so reads most particles only once. It gives up if they may be a bunch along a
/// periodic axis, or if the sample turns out to lack its share of the weight. A sample that has it lies within about
/// 4 standard deviations of the mean, whatever the distribution, so at most one digit cancels.
std::optional<BeamMoments> moments_about_a_sample(const Species& species, const Surroundings& around) {
  constexpr int stride = detail::sample_stride;
  constexpr std::int64_t fewest_particles = 1 << 16;
  const Particles& particles = species.particles();
  // Which particles are in the sample depends on the ranks.
  if (particles.grid().reproducible() || particles.grid().ranks().allreduce(particles.size()) < fewest_particles) {
    return {};
  }
  const Means sample = means_of(particles, stride, particles.grid());
  if (sample.weight == 0 || !detail::fills_periodic_axes(particles, stride, sample.weight)) return {};
  const MomentSums sums = sum_moments(species, around, origin_at(sample, {}), moment_count, particles.grid());
  if (std::abs(stride * sample.weight / sums[detail::of_one] - 1) > 0.1) return {};
  return central_moments(sums, sample, species.spec().mass).as_beam();
}

}  // namespace

void deposit_density(const Species& species, Field<double>& density) {
  Accumulator sum(density, cell_bound(species.particles(), Weighted{species.particles().view(), 1}));
  deposit_weights(species, 1, sum.sink());
  sum.finish();
}

void deposit_flux(const Species& species, const Surroundings& around, Field<Vec3>& flux) {
  const ParticleView view = species.particles().view();
  const Storage<Vec3> momenta = species.centred_momenta(around);
  deposit(
      species.particles(), species.spec().shape, flux,
      KOKKOS_LAMBDA(std::int64_t p) { return view.weight(p) * detail::velocity_of(momenta(p)); });
}

void deposit_energy(const Species& species, const Surroundings& around, Field<double>& energy) {
  const Weighted mass{species.particles().view(), species.spec().mass};
  const Storage<Vec3> momenta = species.centred_momenta(around);
  deposit(
      species.particles(), species.spec().shape, energy,
      KOKKOS_LAMBDA(std::int64_t p) { return mass(p) * detail::kinetic_energy_per_mass(momenta(p)); });
}

void deposit_charge(std::span<const Species> species, Field<double>& density) {
  const auto charges = [](const Species& one) { return Weighted{one.particles().view(), one.spec().charge}; };
  double bound = 0;
  for (const Species& one : species) bound += cell_bound(one.particles(), charges(one));
  Accumulator charge(density, bound);
  for (const Species& one : species) {
    if (one.spec().charge != 0) deposit_weights(one, one.spec().charge, charge.sink());
  }
  charge.finish();
}

BeamMoments beam_moments(const Species& species, const Surroundings& around) {
  if (const std::optional<BeamMoments> moments = moments_about_a_sample(species, around)) return *moments;
  Means means = means_of(species.particles(), 1, species.particles().grid());
  if (means.weight == 0) return {};
  const detail::PeriodicUnwrapping cut(species.particles(), means.weight);
  if (cut.is_moved()) means.position = unwrapped_centre(species.particles(), cut, means.weight);
  // Exact sums are dear, and the weight and the centre are known by now.
  MomentSums sums = sum_moments(species, around, origin_at(means, cut), detail::of_one, species.particles().grid());
  sums[detail::of_one] = means.weight;
  BeamMoments moments = central_moments(sums, means, species.spec().mass).as_beam();
  moments.centre = cut.wrapped(moments.centre, species.particles().grid().geometry());
  return moments;
}

BeamMoments detail::CentralMoments::as_beam() const {
  BeamMoments moments{.kinetic_energy = kinetic_energy, .centre = x};
  for (int axis = 0; axis < 3; ++axis) {
    moments.size[axis] = std::sqrt(xx[axis]);
    moments.emittance[axis] = std::sqrt(std::max(xx[axis] * uu[axis] - xu[axis] * xu[axis], 0.0)) / constants::c;
  }
  return moments;
}

detail::CentralMoments detail::own_moments(const Species& species, const Surroundings& around) {
  std::array<ExactSum, moment_count> shares;
  const SumScope this_rank(species.particles().grid(), shares);
  for (int stride = own_sample_stride(species.particles());; stride = 1) {
    const Means sample = means_of(species.particles(), stride, this_rank);
    const MomentSums sums = sum_moments(species, around, origin_at(sample, {}), moment_count, this_rank);
    if (sums[of_one] == 0) return {};
    const bool has_its_share = std::abs(stride * sample.weight / sums[of_one] - 1) <= 0.1;
    if (has_its_share || stride == 1) return central_moments(sums, sample, species.spec().mass);
  }
}

}  // namespace rondo
