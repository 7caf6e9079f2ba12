#pragma once

#include <rondo/detail/chunks.hpp>
#include <rondo/detail/stencil.hpp>
#include <rondo/particles.hpp>

namespace rondo::detail {

/// The stencils of a chunk's particles in arrays of one layout. It places all particles first, in a loop that
/// vectorises. Unlike a `Shape`, it checks no halo.
template <int Order>
class ChunkShapes {
 public:
  KOKKOS_FORCEINLINE_FUNCTION ChunkShapes(const Geometry& geometry, const Layout& layout, ParticleView particles,
                                          Chunk chunk) {
    Vec3 strides;
    for (int axis = 0; axis < 3; ++axis) {
      strides_[axis] = geometry.resolved(axis) ? layout.stride(axis) : 0;
      strides[axis] = static_cast<double>(strides_[axis]);
    }
    const auto origin = static_cast<double>(layout.offset({}));
    for_each_in(chunk, [&](int i) {
      const ShapePlace place = place_shape<Order>(geometry, particles.position(chunk.first + i));
      const Index3 first = place.first;
      fractions_.set(i, place.fraction);
      corners_[i] =
          origin +
          dot({static_cast<double>(first.x), static_cast<double>(first.y), static_cast<double>(first.z)}, strides);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION Stencil<Order> operator[](int i) const {
    return {static_cast<std::int64_t>(corners_[i]), strides_, fractions_[i]};
  }

 private:
  std::int64_t strides_[3];
  ChunkVectors fractions_;
  /// These are the offsets of the lowest nodes. Whole numbers of this size vectorise only as doubles.
  double corners_[Chunk::longest];
};

}  // namespace rondo::detail
