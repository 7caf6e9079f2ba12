#include "app_api/species/push.hpp"

#include "app_api/species/running_moments.hpp"

namespace rondo::detail {
namespace {

void push_in_kokkos(const Particles& particles, const Push& push) {
  const ParticleView view = particles.view();
  for_each_chunk(
      "push", 0, particles.size(), KOKKOS_LAMBDA(Chunk chunk) {
        ChunkForces forces;
        push.motion.gather(chunk, push.kick_time, forces);
        push.motion.note_gyrofrequency(chunk, forces, push.gyration_threshold, push.highest_gyrofrequency);
        for (int i = 0; i < chunk.length; ++i) {
          const std::int64_t p = chunk.first + i;
          view.set_momentum(p, forces.kick(i, view.momentum(p), push.kick_time));
          const Vec3 from = view.position(p);
          const Vec3 velocity = velocity_of(view.momentum(p));
          view.set_position(p, push.motion.drift(from, velocity, push.dt));
          if (!push.obstacles.empty()) push.obstacles.stop(view, p, from);
          if (push.charge != 0) push.current.flow(push.charge * view.weight(p), from, view.position(p), velocity);
        }
      });
}

void kick_chunk(const Push& push, const TileMotion& motion, ParticleRange chunk, ChunkForces& forces) {
  if (motion.may_gyrate_faster(chunk, forces, push.gyration_threshold)) {
    push.motion.note_gyrofrequency(chunk_of(chunk), forces, push.gyration_threshold, push.highest_gyrofrequency);
  }
  motion.kick(chunk, forces, push.kick_time);
}

/// The rare particle that may have met an electrode, or flies too far for the window, goes to the Kokkos functions.
void move_chunk(const Push& push, const TileWindow& tile, const ParticleView& view, ParticleRange chunk) {
  const VectorKernels& kernels = tile.kernels();
  const Window& window = tile.window();
  ChunkVectors from;
  ChunkVectors velocities;
  const Flights flights{arrays_of(from), arrays_of(velocities), push.dt};
  kernels.drift(window, chunk, flights);

  const auto start_of = [&](int i) {
    Vec3 start = view.position(chunk.first + i);
    for (const int axis : std::span(window.axes, tile.dimensions())) start[axis] = from.components[axis][i];
    return start;
  };
  if (!push.obstacles.empty()) {
    for_each_bit(kernels.find_changed_nodes(window, chunk, flights),
                 [&](int i) { push.obstacles.stop(view, chunk.first + i, start_of(i)); });
  }
  if (push.charge == 0) return;
  for_each_bit(kernels.deposit_current(window, chunk, flights, push.charge), [&](int i) {
    const std::int64_t p = chunk.first + i;
    push.current.flow(push.charge * view.weight(p), start_of(i), view.position(p), velocity_of(view.momentum(p)));
  });
}

void push_in_tiles(ParticleStore& store, const Push& push, std::span<RunningMoments> moments) {
  const Sink<Vec3>& sink = push.current.sink();
  const ParticleView view = store.view();
  for_each_group(store, push.motion.order(), sink.rounder(),
                 [&](int part, TileWindow& tile, const Tiles::Group& group) {
                   const TileMotion motion(push.motion, tile);
                   const PlaceBounds own_cells = store.tiles->bounds_of(std::max(group.tile, 0));
                   if (push.charge != 0) tile.expect_drain_into(sink);
                   tile.for_each_chunk(group.chunks, true, [&](ParticleRange chunk) {
                     ChunkForces forces;
                     motion.gather(chunk, push.kick_time, forces);
                     if (!moments.empty()) moments[part].add(tile, motion, chunk, forces);
                     kick_chunk(push, motion, chunk, forces);
                     move_chunk(push, tile, view, chunk);
                     store.tiles->mark(chunk.first,
                                       tile.kernels().find_outside(tile.window(), chunk, own_cells, tile.dimensions()));
                   });
                   if (push.charge != 0) tile.drain_into(sink);
                 });
}

}  // namespace

void push_particles(const Particles& particles, const Push& push, std::span<RunningMoments> moments) {
  ParticleStore& store = ParticleStore::of(particles);
  store.tiles ? push_in_tiles(store, push, moments) : push_in_kokkos(particles, push);
}

}  // namespace rondo::detail
