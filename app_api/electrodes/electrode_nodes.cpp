#include "app_api/electrodes/electrode_nodes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app_api/profiles/formula.hpp"

namespace rondo::detail {
namespace {

int electrode_at_point(std::span<const ElectrodeSpec> specs, Vec3 point) {
  auto number = static_cast<int>(specs.size()) - 1;
  while (number >= 0 && specs[number].inside(point) <= 0) --number;
  return number;
}

/// This is false only if the condition is sure to hold nowhere between two corners.
bool may_hold(const Profile& inside, Vec3 lo, Vec3 hi) {
  if (inside.is_constant()) return inside({}) > 0;
  return inside.formula() == nullptr ||
         inside.formula()->bounds({{{lo.x, hi.x}, {lo.y, hi.y}, {lo.z, hi.z}, {}}}).value.hi > 0;
}

/// Does what `may_hold` does for the points that are nearest to some nodes.
bool may_hold_near(const Profile& inside, const Geometry& geometry, const NodePositions& position, const Box& nodes) {
  Vec3 reach;
  for (int axis = 0; axis < 3; ++axis) reach[axis] = geometry.resolved(axis) ? 0.5 : 0;
  const Vec3 lo = position(nodes.lo, reach * -1.0);
  Vec3 hi = position(nodes.hi - Index3{1, 1, 1}, reach);
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.resolved(axis) && nodes.lo[axis] == 0 && !geometry.has_walls(axis)) hi[axis] = geometry.hi()[axis];
  }
  return may_hold(inside, lo, hi);
}

/// Bisects a piece of an edge in search of a point where the condition holds. Without bounds that prune the search, it
/// ends after a few levels.
bool holds_between(const Profile& inside, Vec3 lo, Vec3 hi) {
  std::vector<std::array<Vec3, 2>> pieces{{lo, hi}};
  const std::size_t most_pieces = inside.formula() != nullptr ? 200 : 7;
  for (std::size_t i = 0; i < std::min(pieces.size(), most_pieces); ++i) {
    const auto [from, to] = pieces[i];
    if (!may_hold(inside, from, to)) continue;
    const Vec3 middle = (from + to) / 2;
    if (inside(middle) > 0) return true;
    pieces.insert(pieces.end(), {{from, middle}, {middle, to}});
  }
  return false;
}

/// Whether what crosses an edge goes on into a face beside it, along each other axis. A sheet does, and a wire does
/// not. A node would make a wire a cell thick, and a mesh of them opaque.
bool is_sheet(const Profile& inside, const Geometry& geometry, const NodePositions& position, Index3 start, int axis) {
  // The path runs round a part of the face, and its far side lies where no regular mesh has a wire.
  const auto goes_on = [&](int other, double reach) {
    if (geometry.on_wall(start, other) && (reach > 0) == (start[other] > 0)) return false;
    const auto corner = [&](double along, double across) {
      Vec3 fraction;
      fraction[axis] = along;
      fraction[other] = across;
      return position(start, fraction);
    };
    const auto leaves_end = [&](double end) {
      return holds_between(inside, corner(end, std::min(reach, 0.0)), corner(end, std::max(reach, 0.0)));
    };
    return holds_between(inside, corner(0, reach), corner(1, reach)) || leaves_end(0) || leaves_end(1);
  };
  return std::ranges::all_of(std::array{(axis + 1) % 3, (axis + 2) % 3}, [&](int other) {
    return !geometry.resolved(other) || goes_on(other, 0.618) || goes_on(other, -0.618);
  });
}

/// Whether a sheet of an electrode crosses the half of an edge that is nearer to this node, and has neither end of that
/// edge.
bool passes_beside(std::span<const ElectrodeSpec> specs, int number, const Geometry& geometry,
                   const NodePositions& position, Index3 node, Face side) {
  const int axis = axis_of(side);
  if (!geometry.resolved(axis) || (geometry.on_wall(node, axis) && is_high(side) == (node[axis] > 0))) return false;
  if (!is_high(side) && node[axis] == 0) node[axis] = geometry.cells()[axis];
  Index3 neighbour = node;
  neighbour[axis] = (node[axis] + (is_high(side) ? 1 : -1)) % geometry.nodes()[axis];
  if (electrode_at_point(specs, position(neighbour)) >= 0) return false;
  Vec3 lo;
  Vec3 hi;
  (is_high(side) ? hi : lo)[axis] = is_high(side) ? 0.5 : -0.5;
  if (!holds_between(specs[number].inside, position(node, lo), position(node, hi))) return false;
  if (!is_high(side)) --node[axis];
  return is_sheet(specs[number].inside, geometry, position, node, axis);
}

}  // namespace

int electrode_of_node(std::span<const ElectrodeSpec> specs, const Geometry& geometry, const NodePositions& position,
                      Index3 node) {
  if (const int own = electrode_at_point(specs, position(node)); own >= 0) return own;
  for (auto number = static_cast<int>(specs.size()) - 1; number >= 0; --number) {
    if (!may_hold_near(specs[number].inside, geometry, position, {node, node + Index3{1, 1, 1}})) continue;
    const auto passes = [&](Face side) { return passes_beside(specs, number, geometry, position, node, side); };
    if (std::ranges::any_of(all_faces, passes)) return number;
  }
  return -1;
}

bool has_node(std::span<const ElectrodeSpec> specs, int number, const Geometry& geometry) {
  const NodePositions position(geometry);
  for (std::vector<Box> boxes{{{}, geometry.nodes()}}; !boxes.empty();) {
    const Box box = boxes.back();
    boxes.pop_back();
    if (!may_hold_near(specs[number].inside, geometry, position, box)) continue;
    if (box.size() == 1) {
      if (electrode_of_node(specs, geometry, position, box.lo) == number) return true;
      continue;
    }
    const int axis = std::ranges::max({0, 1, 2}, {}, [&](int a) { return box.extent(a); });
    const int middle = box.lo[axis] + box.extent(axis) / 2;
    boxes.insert(boxes.end(), {box.with(axis, box.lo[axis], middle), box.with(axis, middle, box.hi[axis])});
  }
  return false;
}

std::string no_node_reason(const Geometry& geometry) {
  const Vec3 spacing = geometry.spacing();
  return fmt::format(
      "holds at no node of its own: the electrode lies outside the domain, inside a later one, or between "
      "nodes, which are {:g}, {:g} and {:g} m apart",
      spacing.x, spacing.y, spacing.z);
}

}  // namespace rondo::detail
