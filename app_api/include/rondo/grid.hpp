#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include <rondo/box.hpp>
#include <rondo/communicator.hpp>
#include <rondo/key.hpp>
#include <rondo/vec3.hpp>

namespace rondo {

enum class Boundary { periodic, conductor };

struct GridSpec {
  Index3 cells{1, 1, 1};
  Vec3 lo{0, 0, 0};
  Vec3 hi{1, 1, 1};
  std::array<Boundary, 3> boundary{};
  /// The number of blocks along each axis, whose product is the rank count. All zero leaves the choice to the grid.
  Index3 ranks{};
  /// The layers of other ranks' nodes that each field stores around its own.
  int halo = 2;
};

/// The whole domain, in a form that kernels can capture.
///
/// Cell i lies between nodes i and i + 1. A periodic axis has as many nodes as cells, and one with walls has one more.
/// An axis with one cell is not `resolved`: it has one node and no walls, and only its length counts.
class Geometry {
 public:
  explicit Geometry(const GridSpec& spec);

  KOKKOS_FUNCTION Index3 cells() const { return cells_; }
  KOKKOS_FUNCTION Index3 nodes() const { return cells_ + walls_; }
  KOKKOS_FUNCTION Vec3 lo() const { return lo_; }
  KOKKOS_FUNCTION Vec3 hi() const { return hi_; }
  KOKKOS_FUNCTION Vec3 spacing() const { return spacing_; }
  KOKKOS_FUNCTION double cell_volume() const { return spacing_.x * spacing_.y * spacing_.z; }

  KOKKOS_FUNCTION bool resolved(int axis) const { return cells_[axis] > 1; }
  KOKKOS_FUNCTION bool has_walls(int axis) const { return walls_[axis] != 0; }
  KOKKOS_FUNCTION bool on_wall(Index3 node, int axis) const {
    return has_walls(axis) && (node[axis] == 0 || node[axis] == cells_[axis]);
  }

  /// The volume that a node stands for: a cell's, halved for each wall that it lies on.
  KOKKOS_FUNCTION double node_volume(Index3 node) const {
    double volume = cell_volume();
    for (int axis = 0; axis < 3; ++axis) volume *= on_wall(node, axis) ? 0.5 : 1;
    return volume;
  }

  /// The position of a node, or of the point that lies a `fraction` of a cell beyond it.
  KOKKOS_FUNCTION Vec3 position(Index3 node, Vec3 fraction = {}) const {
    Vec3 point;
    for (int axis = 0; axis < 3; ++axis) point[axis] = lo_[axis] + (node[axis] + fraction[axis]) * spacing_[axis];
    return point;
  }

  /// The distance from `lo`, measured in cells.
  KOKKOS_FUNCTION Vec3 in_cells(Vec3 point) const {
    for (int axis = 0; axis < 3; ++axis) point[axis] = (point[axis] - lo_[axis]) * inverse_spacing_[axis];
    return point;
  }

  /// The cell that holds a point of the domain. A point on the face at `hi` belongs to the last cell.
  KOKKOS_FUNCTION Index3 cell_of(Vec3 point) const {
    const Vec3 distance = in_cells(point);
    Index3 cell;
    for (int axis = 0; axis < 3; ++axis) {
      const int whole = static_cast<int>(distance[axis]);
      cell[axis] = whole < cells_[axis] ? whole : cells_[axis] - 1;
    }
    return cell;
  }

 private:
  Index3 cells_;
  Index3 walls_;
  Vec3 lo_;
  Vec3 hi_;
  Vec3 spacing_;
  Vec3 inverse_spacing_;
};

class Job;

namespace detail {

/// An array in kernel memory with `width` doubles for each index of `box`.
struct Patch {
  double* data = nullptr;
  Box box{};
  int width = 1;
};

}  // namespace detail

/// A uniform grid whose cells are shared out among ranks, one box each. A box may be empty or thinner than the halo.
/// Making a grid is collective. Copies refer to the same grid.
class Grid {
 public:
  /// The grid that the deck describes with `grid_keys`.
  explicit Grid(const Job& job);
  Grid(const GridSpec& spec, const Communicator& ranks);
  /// With a box of cells for each rank in place of `spec.ranks`. The boxes must cover every cell once.
  Grid(const GridSpec& spec, const Communicator& ranks, std::vector<Box> subdomains);

  const Geometry& geometry() const;
  /// The grid's own communicator, so its messages never meet the program's. Unless the boxes were given, it orders the
  /// ranks by their blocks, fastest along x, and only rank 0 is sure to keep its number.
  const Communicator& ranks() const;
  /// The halo's depth, which is 0 along an axis that is not resolved.
  Index3 halo() const;

  /// The cells of each of `ranks()`.
  std::span<const Box> subdomains() const;
  /// The cells of this rank.
  Box cells() const;
  /// The nodes of this rank: those at the low corner of its cells, and those on a high wall that it touches.
  Box nodes() const;
  /// The nodes and their halo.
  Box stored_nodes() const { return nodes().grown(halo()); }

  /// Whether the two are copies of one grid.
  friend bool operator==(const Grid&, const Grid&) = default;

 private:
  template <class T>
  friend class Field;
  struct State;

  void fill_halo(const detail::Patch& field) const;
  void sum_halo(const detail::Patch& field) const;

  std::shared_ptr<State> state_;
};

/// The `grid` keys, and `fields.boundary`.
KeyGroup grid_keys();

}  // namespace rondo
