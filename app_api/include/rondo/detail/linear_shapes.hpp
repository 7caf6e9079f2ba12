#pragma once

#include <rondo/accumulator.hpp>
#include <rondo/detail/chunks.hpp>
#include <rondo/particles.hpp>

namespace rondo::detail {

/// What `Shape<1>` does, for a whole chunk. The particles' places are found first, in a loop that vectorises.
class LinearShapes {
 public:
  /// For fields with this layout.
  KOKKOS_FORCEINLINE_FUNCTION LinearShapes(const Geometry& geometry, const Layout& stored, ParticleView particles,
                                           Chunk chunk) {
    Vec3 strides;
    for (int axis = 0; axis < 3; ++axis) {
      next_[axis] = geometry.resolved(axis) ? stored.stride(axis) : 0;
      strides[axis] = static_cast<double>(next_[axis]);
    }
    const auto origin = static_cast<double>(stored.offset({}));
    for_each_in(chunk, [&](int i) {
      const Vec3 point = particles.position(chunk.first + i);
      const Index3 whole = geometry.cell_of(point);
      const Vec3 cell{static_cast<double>(whole.x), static_cast<double>(whole.y), static_cast<double>(whole.z)};
      fractions_.set(i, geometry.in_cells(point) - cell);
      corners_[i] = origin + dot(cell, strides);
    });
  }

  template <Centring centring>
  KOKKOS_FORCEINLINE_FUNCTION Vec3 interpolate(int i, const Vec3* field) const {
    const Vec3* corner = field + static_cast<std::int64_t>(corners_[i]);
    const auto along = [&](int axis, const Vec3* node, const auto& value_at) {
      const auto low = value_at(node);
      return low + fractions_.components[axis][i] * (value_at(node + next_[axis]) - low);
    };
    if constexpr (centring == Centring::nodes) {
      const auto of_row = [&](const Vec3* row) { return along(0, row, [](const Vec3* node) { return *node; }); };
      return along(2, corner, [&](const Vec3* plane) { return along(1, plane, of_row); });
    } else {
      const auto component = [&](int a, int b, int c) {
        const auto of_node = [&](const Vec3* node) { return (*node)[a]; };
        if (centring == Centring::faces) return along(a, corner, of_node);
        return along(c, corner, [&](const Vec3* row) { return along(b, row, of_node); });
      };
      return {component(0, 1, 2), component(1, 0, 2), component(2, 0, 1)};
    }
  }

  /// Calls `visit(offset, part)` for the eight nodes that share the whole.
  template <class T, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void spread(int i, T whole, const Visit& visit) const {
    const Vec3 fraction = fractions_[i];
    const auto along = [&](int axis, std::int64_t offset, T amount, const auto& pass_on) {
      const T high = amount * fraction[axis];
      pass_on(offset, amount - high);
      pass_on(offset + next_[axis], high);
    };
    along(2, static_cast<std::int64_t>(corners_[i]), whole, [&](std::int64_t plane, T of_plane) {
      along(1, plane, of_plane, [&](std::int64_t row, T of_row) { along(0, row, of_row, visit); });
    });
  }

 private:
  /// From a node to its neighbour. An axis that is not resolved has its one node twice.
  std::int64_t next_[3];
  ChunkVectors fractions_;
  /// The offsets of the lowest nodes. Whole numbers of this size vectorise only as doubles.
  double corners_[Chunk::longest];
};

}  // namespace rondo::detail
