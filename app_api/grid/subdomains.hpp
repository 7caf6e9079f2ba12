#pragma once

#include <memory>
#include <span>
#include <vector>

#include <rondo/box.hpp>

namespace rondo::detail {

/// The cells of each rank of a grid. Equal blocks are worked out when they are asked for, so they take no memory, and
/// finding a rank's neighbours takes the same time in a job of any size. Any other boxes are kept in a list, which
/// copies share, with a tree for searching it.
class Subdomains {
 public:
  /// The boxes that `cut` makes of the domain.
  Subdomains(Index3 cells, Index3 blocks) : cells_(cells), blocks_(blocks) {}
  /// The boxes must cover the domain once.
  explicit Subdomains(std::vector<Box> boxes);

  int size() const;
  /// The extents of the domain.
  Index3 cells() const { return cells_; }
  /// Whether some box has only a part of the domain's length along an axis.
  bool is_cut(int axis) const;
  Box operator[](int rank) const;
  /// The cell must lie in the domain.
  int owner_of(Index3 cell) const;
  /// Returns, in rising order, the ranks that have a cell of the box or of its images. Along an axis whose `period` is
  /// not 0, the indices repeat.
  std::vector<int> meeting(const Box& cells, Index3 period) const;
  /// Makes the list, if there is none.
  std::span<const Box> all() const;

  friend bool operator==(const Subdomains& a, const Subdomains& b);

 private:
  struct List;

  bool is_regular() const { return blocks_ != Index3{}; }
  /// The blocks along an axis that hold a cell from `from` up to `to`, in rising order.
  std::vector<int> layers_meeting(int axis, int from, int to, bool is_periodic) const;
  int layer_of(int axis, int cell) const;

  Index3 cells_{};
  Index3 blocks_{};
  mutable std::shared_ptr<const List> list_;
};

}  // namespace rondo::detail
