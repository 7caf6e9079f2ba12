#pragma once

#include <rondo/species.hpp>

namespace rondo::detail {

/// What electrodes do to a particle on its path.
struct ElectrodeContact {
  /// This electrode stops it, after this share of the path.
  int electrode = -1;
  double share = 1;
  bool has_turned = false;
};

/// The electrodes as one species meets them, for use in kernels. A node of an electrode fills the box of the points
/// that are nearest to it. On the face of injection, an electrode that is one node thick is part of the wall and fills
/// none.
class Obstacles {
 public:
  Obstacles(const SpeciesSpec& species, const Geometry& geometry, const ElectrodeView& electrodes, bool has_wall_rule);

  KOKKOS_FUNCTION bool empty() const { return electrodes_.count() == 0; }

  /// The point must lie in the domain.
  KOKKOS_FUNCTION bool hold(Vec3 point) const { return electrode_holding(point) >= 0; }
  KOKKOS_FUNCTION int electrode_holding(Vec3 point) const { return at(electrodes_.nearest_node(point)); }

  /// Follows a particle along the straight path that it has just taken. An electrode that reflects turns it round. One
  /// that absorbs stops it just inside. Either calls `note(contact)` first. Walls are left to the migration, so a path
  /// goes on into the mirror image of the domain.
  template <class Note>
  KOKKOS_FUNCTION void stop(const ParticleView& particles, std::int64_t p, Vec3 from, const Note& note) const {
    const Index3 node = electrodes_.nearest_node(from);
    const Index3 last = electrodes_.nearest_node(particles.position(p));
    if (node.x != last.x || node.y != last.y || node.z != last.z) follow_and_stop(particles, p, from, node, note);
  }

  struct PathEnd {
    /// This is set only if an electrode has stopped or turned the particle.
    Vec3 position{};
    ElectrodeContact contact{};
  };

  /// Walks from box to box (Amanatides and Woo, Eurographics 1987). The first box is that of `node`, and lengths are in
  /// cells. Where the path meets an electrode, `turns(electrode, axis, share)` tells whether that reflects it.
  template <class Turns>
  KOKKOS_FUNCTION PathEnd follow(Vec3 from, Index3 node, Vec3 to, const Turns& turns) const {
    Vec3 place = geometry_.in_cells(from);
    Vec3 ahead = geometry_.in_cells(to) - place;
    // A run that has blown up is the migration's to report.
    if (!(dot(ahead, ahead) < 1e16)) return {};

    int electrode = at(node);
    bool has_turned = false;
    double left = 1;
    while (electrode == no_electrode) {
      const auto [axis, share] = exit_from(node, place, ahead);
      if (axis < 0) break;
      Index3 next = node;
      next[axis] += ahead[axis] > 0 ? 1 : -1;
      place += ahead * share;
      ahead *= 1 - share;
      left *= 1 - share;
      if (const int met = at(next); met >= 0 && turns(met, axis, 1 - left)) {
        ahead[axis] = -ahead[axis];
        has_turned = true;
      } else {
        node = next;
        electrode = met;
      }
    }
    if (electrode < 0 && !has_turned) return {};

    if (electrode < 0) place += ahead;
    if (electrode != outside) place = within_box(node, place);
    for (int axis = 0; axis < 3; ++axis) {
      if (geometry_.resolved(axis)) from[axis] = geometry_.position({}, place)[axis];
    }
    return {from, {electrode < 0 ? no_electrode : electrode, electrode < 0 ? 1 : 1 - left, has_turned}};
  }

 private:
  static constexpr int no_electrode = -1;
  static constexpr int outside = -2;

  /// The electrode that fills the box of a node, which may be a periodic or mirror image.
  [[gnu::flatten]] KOKKOS_FUNCTION int at(Index3 node) const {
    for (int axis = 0; axis < 3; ++axis) {
      const int cells = geometry_.cells()[axis];
      int& index = node[axis];
      if (index >= 0 && index < cells) continue;
      if (!geometry_.has_walls(axis)) index = (index % cells + cells) % cells;
      while (index < 0 || index > cells) {
        if (!face_reflects_[2 * axis + (index > 0)]) return outside;
        index = index < 0 ? -index : 2 * cells - index;
      }
    }
    const int electrode = electrodes_.at_any_node(node);
    if (electrode < 0 || node[entry_axis_] != entry_node_) return electrode;
    node[entry_axis_] += entry_node_ == 0 ? 1 : -1;
    return electrodes_.at_any_node(node) < 0 ? no_electrode : electrode;
  }

  /// Where a path leaves a node's box: along which axis, and after what share of its length.
  struct Exit {
    int axis = -1;
    double share = 1;
  };

  KOKKOS_FUNCTION static Exit exit_from(Index3 node, Vec3 place, Vec3 ahead) {
    Exit first;
    for (int axis = 0; axis < 3; ++axis) {
      if (ahead[axis] == 0) continue;
      const double share = (node[axis] + (ahead[axis] > 0 ? 0.5 : -0.5) - place[axis]) / ahead[axis];
      if (share <= first.share) first = {axis, share};
    }
    return first;
  }

  template <class Note>
  [[gnu::noinline]] KOKKOS_FUNCTION void follow_and_stop(const ParticleView& particles, std::int64_t p, Vec3 from,
                                                         Index3 node, const Note& note) const {
    Index3 turns;
    const PathEnd end = follow(from, node, particles.position(p), [&](int electrode, int axis, double /*share*/) {
      if (electrode_actions_(electrode) != WallAction::reflect) return false;
      ++turns[axis];
      return true;
    });
    if (end.contact.electrode < 0 && !end.contact.has_turned) return;
    note(end.contact);
    Vec3 momentum = particles.momentum(p);
    for (int axis = 0; axis < 3; ++axis) momentum[axis] *= turns[axis] % 2 == 0 ? 1 : -1;
    particles.set_position(p, end.position);
    particles.set_momentum(p, momentum);
  }

  /// Rounding must not carry a particle into the next box.
  KOKKOS_FUNCTION static Vec3 within_box(Index3 node, Vec3 place) {
    for (int axis = 0; axis < 3; ++axis)
      place[axis] = fmin(fmax(place[axis], node[axis] - 0.499999), node[axis] + 0.499999);
    return place;
  }

  Geometry geometry_;
  ElectrodeView electrodes_;
  Storage<WallAction> electrode_actions_;
  bool face_reflects_[6]{};
  /// The plane of nodes through which the species is injected, if it is.
  int entry_axis_ = 0;
  int entry_node_ = -1;
};

}  // namespace rondo::detail
