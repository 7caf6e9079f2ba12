#pragma once

#include <rondo/detail/chunks.hpp>
#include <rondo/shape.hpp>

namespace rondo::detail {

/// Deposits the current that turns one cloud of charge into another in a step (Esirkepov, Comput. Phys. Commun. 135,
/// 144). Its divergence is the change of the charge on the nodes, to round-off. For use in kernels.
class CurrentDeposit {
 public:
  CurrentDeposit(const Geometry& geometry, int order, const Sink<Vec3>& sink, double dt)
      : geometry_(geometry), order_(order), sink_(sink), cell_speed_(geometry.spacing() / dt) {
    for (int axis = 0; axis < 3; ++axis) strides_[axis] = geometry.resolved(axis) ? 3 * sink.layout().stride(axis) : 0;
  }

  /// Of particles that have each moved by less than a cell. `charges` and the vectors are indexed as the chunk is.
  KOKKOS_FUNCTION void flow(Chunk chunk, const double* charges, const ChunkVectors& from, const ChunkVectors& to,
                            const ChunkVectors& velocities) const {
    if (order_ == 1) return flow_linear(chunk, charges, from, to, velocities);
    for (int i = 0; i < chunk.length; ++i) flow(charges[i], from[i], to[i], velocities[i]);
  }

  /// Of a cloud that shrinks onto a node along the axes where `along` is not 0. That of the opposite charge is of a
  /// cloud that grows from there. This is how charge enters and leaves through conductors.
  KOKKOS_FUNCTION void shrink(double charge, Vec3 position, Index3 node, Index3 along) const {
    AnyChange changes[3];
    for (int axis = 0; axis < 3; ++axis) {
      const Cloud cloud = cloud_at(position, axis);
      changes[axis] = change_between(cloud, along[axis] != 0 ? Cloud{node[axis], 1, {1}} : cloud);
    }
    add(charge, changes, {});
  }

 private:
  /// Weights on the nodes along one axis.
  struct Cloud {
    KOKKOS_FUNCTION double weight_at(int node) const {
      return first <= node && node < first + count ? weights[node - first] : 0;
    }

    int first = 0;
    int count = 1;
    double weights[4]{1};
  };

  /// The mean and the difference of two clouds, over the nodes of both.
  template <int Longest>
  struct Change {
    KOKKOS_FUNCTION void set(int i, double before, double after) {
      mean[i] = 0.5 * (before + after);
      difference[i] = after - before;
    }

    int first = 0;
    int count = Longest;
    double mean[Longest]{};
    double difference[Longest]{};
  };

  static constexpr int widest_change = 6;
  using AnyChange = Change<widest_change>;

  KOKKOS_FUNCTION static AnyChange change_between(const Cloud& before, const Cloud& after) {
    const int first = before.first < after.first ? before.first : after.first;
    const int ends[2] = {before.first + before.count, after.first + after.count};
    AnyChange change{first, (ends[0] > ends[1] ? ends[0] : ends[1]) - first};
    // Only a particle that is no longer finite gets this far, and migration names it.
    if (change.count > widest_change) change.count = 0;
    for (int i = 0; i < change.count; ++i) change.set(i, before.weight_at(first + i), after.weight_at(first + i));
    return change;
  }

  KOKKOS_FUNCTION Cloud cloud_at(Vec3 position, int axis) const {
    if (!geometry_.resolved(axis)) return {};
    const double place = geometry_.in_cells(position)[axis] - (order_ - 1) / 2.0;
    const double first = fmin(fmax(floor(place), -1e9), 1e9);
    Cloud cloud{static_cast<int>(first), order_ + 1};
    if (order_ == 1) spline_weights<1>(place - first, cloud.weights);
    if (order_ == 2) spline_weights<2>(place - first, cloud.weights);
    if (order_ == 3) spline_weights<3>(place - first, cloud.weights);
    return cloud;
  }

  [[gnu::noinline]] KOKKOS_FUNCTION void flow(double charge, Vec3 from, Vec3 to, Vec3 velocity) const {
    AnyChange changes[3];
    for (int axis = 0; axis < 3; ++axis) changes[axis] = change_between(cloud_at(from, axis), cloud_at(to, axis));
    add(charge, changes, velocity);
  }

  /// The velocity counts only along axes that are not resolved.
  template <int Longest>
  KOKKOS_FUNCTION void add(double charge, const Change<Longest> (&changes)[3], Vec3 velocity) const {
    const Index3 first{changes[0].first, changes[1].first, changes[2].first};
    const std::int64_t corner = 3 * sink_.layout().offset(first);
    sink_.add_terms([&](const auto& add_to) {
      const auto along = [&](int a, int b, int c) {
        // What passes each edge along the axis is what the nodes before it have lost.
        const int edges = changes[a].count == 1 && !geometry_.resolved(a) ? 1 : changes[a].count - 1;
        double passing[Longest];
        double lost = 0;
        for (int i = 0; i < edges; ++i) {
          lost -= changes[a].difference[i];
          passing[i] = charge * (i > 0 || geometry_.resolved(a) ? cell_speed_[a] * lost : velocity[a]);
        }
        for (int k = 0; k < changes[c].count; ++k) {
          for (int j = 0; j < changes[b].count; ++j) {
            const double share = changes[b].mean[j] * changes[c].mean[k] +
                                 changes[b].difference[j] * (changes[c].difference[k] * (1.0 / 12));
            const std::int64_t line = corner + a + j * strides_[b] + k * strides_[c];
            for (int i = 0; i < edges; ++i) add_to(line + i * strides_[a], passing[i] * share);
          }
        }
      };
      along(0, 1, 2);
      along(1, 2, 0);
      along(2, 0, 1);
    });
  }

  /// Most particles stay in their cell. Their twelve currents come from a loop that vectorises.
  [[gnu::flatten]] KOKKOS_FUNCTION void flow_linear(Chunk chunk, const double* charges, const ChunkVectors& from,
                                                    const ChunkVectors& to, const ChunkVectors& velocities) const {
    double currents[3][4][Chunk::longest];
    double corners[Chunk::longest];
    Vec3 mobility;
    Vec3 strides;
    for (int axis = 0; axis < 3; ++axis) {
      mobility[axis] = geometry_.resolved(axis) ? 1 : 0;
      strides[axis] = static_cast<double>(strides_[axis]);
    }
    const auto origin = static_cast<double>(3 * sink_.layout().offset({}));

    for_each_in(chunk, [&](int i) {
      const Vec3 start = geometry_.in_cells(from[i]);
      const Vec3 end = geometry_.in_cells(to[i]);
      Vec3 cell;
      Vec3 move;
      Vec3 middle;
      double crossings = 0;
      for (int a = 0; a < 3; ++a) {
        cell[a] = floor(start[a]);
        move[a] = end[a] - start[a];
        middle[a] = (start[a] - cell[a] + 0.5 * move[a]) * mobility[a];
        crossings += fabs(floor(end[a]) - cell[a]);
      }
      corners[i] = crossings == 0 ? origin + dot(cell, strides) : -1;
      const auto along = [&](int a, int b, int c) {
        const double whole = charges[i] * (move[a] * cell_speed_[a] + (1 - mobility[a]) * velocities[i][a]);
        const double skew = move[b] * move[c] * (1.0 / 12);
        currents[a][0][i] = whole * ((1 - middle[b]) * (1 - middle[c]) + skew);
        currents[a][1][i] = whole * (middle[b] * (1 - middle[c]) - skew);
        currents[a][2][i] = whole * ((1 - middle[b]) * middle[c] - skew);
        currents[a][3][i] = whole * (middle[b] * middle[c] + skew);
      };
      along(0, 1, 2);
      along(1, 2, 0);
      along(2, 0, 1);
    });

    // Sorted without branches, since no core can foresee who crosses.
    int stayers[Chunk::longest];
    int crossers[Chunk::longest];
    int staying = 0;
    for (int i = 0; i < chunk.length; ++i) {
      stayers[staying] = crossers[i - staying] = i;
      staying += corners[i] >= 0;
    }

    const std::int64_t next[3] = {strides_[0], strides_[1], strides_[2]};
    sink_.add_terms([&](const auto& add_to) {
      for (int nth = 0; nth < staying; ++nth) {
        const int i = stayers[nth];
        const auto corner = static_cast<std::int64_t>(corners[i]);
        const auto along = [&](int a, int b, int c) {
          add_to(corner + a, currents[a][0][i]);
          add_to(corner + a + next[b], currents[a][1][i]);
          add_to(corner + a + next[c], currents[a][2][i]);
          add_to(corner + a + next[b] + next[c], currents[a][3][i]);
        };
        along(0, 1, 2);
        along(1, 2, 0);
        along(2, 0, 1);
      }
    });
    for (int nth = 0; nth < chunk.length - staying; ++nth) {
      const int i = crossers[nth];
      cross_linear(charges[i], from[i], to[i], velocities[i]);
    }
  }

  /// As `flow`, over the three nodes along each axis that are all that a linear shape can reach.
  KOKKOS_FUNCTION void cross_linear(double charge, Vec3 from, Vec3 to, Vec3 velocity) const {
    const Vec3 start = geometry_.in_cells(from);
    const Vec3 end = geometry_.in_cells(to);
    Change<3> changes[3];
    for (int axis = 0; axis < 3; ++axis) {
      if (!(fabs(end[axis] - start[axis]) <= 1)) return flow(charge, from, to, velocity);
      const bool is_resolved = geometry_.resolved(axis);
      const double middle = floor(start[axis] > end[axis] ? start[axis] : end[axis]);
      const double before = is_resolved ? start[axis] - middle : -1;
      const double after = is_resolved ? end[axis] - middle : -1;
      changes[axis].first = is_resolved ? static_cast<int>(middle) - 1 : 0;
      changes[axis].set(0, (fabs(before) - before) / 2, (fabs(after) - after) / 2);
      changes[axis].set(1, 1 - fabs(before), 1 - fabs(after));
      changes[axis].set(2, (fabs(before) + before) / 2, (fabs(after) + after) / 2);
    }
    add(charge, changes, velocity);
  }

  Geometry geometry_;
  int order_;
  Sink<Vec3> sink_;
  /// A cell per step.
  Vec3 cell_speed_;
  /// Between neighbours in the sink, and 0 along an axis that is not resolved.
  std::int64_t strides_[3]{};
};

}  // namespace rondo::detail
