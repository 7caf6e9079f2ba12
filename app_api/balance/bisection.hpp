#pragma once

#include <optional>
#include <span>
#include <vector>

#include <rondo/grid.hpp>

namespace rondo::detail {

/// The ranks of a grid in a row, host by host. A bisection cuts between hosts before it cuts inside one.
class RankRow {
 public:
  /// `hosts` gives that of each rank.
  explicit RankRow(std::span<const int> hosts);

  int size() const { return static_cast<int>(ranks_.size()); }
  int operator[](int place) const { return ranks_[place]; }
  /// Returns the place nearest to `wanted` at which a host begins, of those after `first` and before `end`.
  std::optional<int> host_edge_near(int wanted, int first, int end) const;

 private:
  std::vector<int> ranks_;
  std::vector<int> host_starts_;
};

/// A box that some neighbours in the row are to share.
struct Share {
  Box cells;
  int first_place = 0;
  int ranks = 0;
  double cost = 0;
};

struct CutRules {
  static constexpr int any_axis = -1;

  /// Each side of a cut gets at least one in so many of the ranks.
  int fewest_of = 2;
  /// The first cut goes across this axis.
  int first_axis = any_axis;
  bool keeps_to_first_axis = false;
};

/// Bisects the grid recursively, once for each set of rules, until each share has one rank. Returns, for each set, the
/// shares that meet this rank's cells. Only the ranks whose cells meet a share take part in cutting it, so a rank's
/// work and memory depend on its own cells and on the depth of the cuts. Collective.
std::vector<std::vector<Share>> bisect_recursively(const Grid& grid, std::span<const double> costs, const RankRow& row,
                                                   std::span<const CutRules> rules);

}  // namespace rondo::detail
