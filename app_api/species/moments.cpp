#include <rondo/deposit.hpp>
#include <rondo/moments.hpp>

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

Means means_of(const Particles& particles) {
  const ParticleView view = particles.view();
  const std::int64_t size = particles.size();
  const auto add_chunk = KOKKOS_LAMBDA(std::int64_t number, PartialSums<7>& sums) {
    const detail::Chunk chunk(number, 0, size);
    for (int column = 0; column < 6; ++column) {
      sums.add_over(chunk, column,
                    [&](int i) { return view.weight(chunk.first + i) * view.columns()(column, chunk.first + i); });
    }
    sums.add_over(chunk, 6, [&](int i) { return view.weight(chunk.first + i); });
  };
  const auto [x, y, z, ux, uy, uz, weight] =
      global_sums<7>("means", particles.grid(), detail::Chunk::needed_for(size), add_chunk);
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

/// Takes N sums with the kernel `add_chunk(chunk, momenta, sums)`, which gets the momenta at the time of the positions.
template <int N, class AddChunk>
std::array<double, N> sum_with_centred_momenta(const Species& species, const Surroundings& around,
                                               const AddChunk& add_chunk) {
  detail::ParticleStore& store = detail::ParticleStore::of(species.particles());
  const detail::Motion motion(species, around);
  const double lag = species.lag();
  if (!store.tiles) {
    const ParticleView view = store.view();
    const std::int64_t size = store.size;
    const auto centre_and_add = KOKKOS_LAMBDA(std::int64_t number, PartialSums<N>& sums) {
      const detail::Chunk chunk(number, 0, size);
      detail::ChunkForces forces;
      detail::ChunkVectors momenta;
      motion.gather(chunk, lag, forces);
      for (int i = 0; i < chunk.length; ++i) momenta.set(i, forces.kick(i, view.momentum(chunk.first + i), lag));
      add_chunk(chunk, momenta, sums);
    };
    return global_sums<N>("moments", store.grid, detail::Chunk::needed_for(size), centre_and_add);
  }

  std::vector<detail::Subtotals<N>> parts(detail::tile_parts(), {store.grid.reproducible()});
  for_each_group(store, motion.order(), 0, [&](int part, detail::TileWindow& tile, const detail::Tiles::Group& group) {
    const detail::TileMotion tile_motion(motion, tile);
    PartialSums<N> sums(parts[part]);
    tile.for_each_chunk(group.chunks, true, [&](detail::ParticleRange chunk) {
      detail::ChunkForces forces;
      detail::ChunkVectors momenta;
      tile_motion.gather(chunk, lag, forces);
      tile_motion.kick(chunk, forces, lag, momenta);
      add_chunk(chunk_of(chunk), momenta, sums);
    });
  });
  return detail::total_of<N>(store.grid, parts);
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
  // Second moments are taken about the means, so a small bunch far from the origin keeps its digits.
  Means means = means_of(species.particles());
  if (means.weight == 0) return {};
  const detail::PeriodicUnwrapping cut(species.particles(), means.weight);
  if (cut.is_moved()) means.position = unwrapped_centre(species.particles(), cut, means.weight);

  const ParticleView view = species.particles().view();
  const auto add_chunk =
      KOKKOS_LAMBDA(detail::Chunk chunk, const detail::ChunkVectors& momenta, PartialSums<13>& sums) {
    const double* const w = &view.weight(chunk.first);
    sums.add_over(chunk, 12, [&](int i) { return w[i] * detail::kinetic_energy_per_mass(momenta[i]); });
    for (int axis = 0; axis < 3; ++axis) {
      double x[detail::Chunk::longest];
      double u[detail::Chunk::longest];
      detail::for_each_in(chunk, [&](int i) {
        x[i] = cut.unwrapped(axis, view.columns()(axis, chunk.first + i)) - means.position[axis];
        u[i] = momenta.components[axis][i] - means.momentum[axis];
      });
      sums.add_over(chunk, 4 * axis, [&](int i) { return w[i] * u[i]; });
      sums.add_over(chunk, 4 * axis + 1, [&](int i) { return w[i] * x[i] * x[i]; });
      sums.add_over(chunk, 4 * axis + 2, [&](int i) { return w[i] * u[i] * u[i]; });
      sums.add_over(chunk, 4 * axis + 3, [&](int i) { return w[i] * x[i] * u[i]; });
    }
  };
  const std::array sums = sum_with_centred_momenta<13>(species, around, add_chunk);

  BeamMoments moments{.kinetic_energy = species.spec().mass * sums[12],
                      .centre = cut.wrapped(means.position, species.particles().grid().geometry())};
  for (int axis = 0; axis < 3; ++axis) {
    const auto mean = [&](int number) { return sums[4 * axis + number] / means.weight; };
    const double spread = mean(2) - mean(0) * mean(0);
    moments.size[axis] = std::sqrt(mean(1));
    moments.emittance[axis] = std::sqrt(std::max(mean(1) * spread - mean(3) * mean(3), 0.0)) / constants::c;
  }
  return moments;
}

}  // namespace rondo
