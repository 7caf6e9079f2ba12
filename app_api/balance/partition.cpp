#include "app_api/balance/partition.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "app_api/grid/grid_state.hpp"

namespace rondo {
namespace {

/// A box that some ranks in a row are to share.
struct Share {
  Box cells;
  int first_rank;
  int ranks;
  double cost;
};

struct CutRules {
  /// Each side of a cut gets at least one in so many of the ranks.
  int fewest_of = 2;
  /// If this is set, the first cut goes across that axis.
  std::optional<int> first_axis{};
  bool keeps_to_first_axis = false;
};

std::int64_t planes_in(const Box& box) { return std::int64_t{box.extent(0)} + box.extent(1) + box.extent(2); }

/// Adds this rank's costs to the sums over each plane of a box: those across x, then y, then z.
void add_to_planes(const Box& box, const Box& own, std::span<const double> costs, std::span<double> planes) {
  const Box common = intersection(box, own);
  for (int z = common.lo.z; z < common.hi.z; ++z) {
    for (int y = common.lo.y; y < common.hi.y; ++y) {
      const double* row = costs.data() + own.offset({common.lo.x, y, z});
      double sum = 0;
      for (int i = 0; i < common.extent(0); ++i) {
        planes[common.lo.x - box.lo.x + i] += row[i];
        sum += row[i];
      }
      planes[box.extent(0) + y - box.lo.y] += sum;
      planes[box.extent(0) + box.extent(1) + z - box.lo.z] += sum;
    }
  }
}

/// Makes the cut that leaves the busier side least to do. A cut costs in proportion to what lies on it, and more across
/// early axes, since it breaks the rows that kernels and transforms work on. Each side gets the ranks that suit its
/// cost.
std::array<Share, 2> bisect(const Share& share, std::span<const double> planes, CutRules rules) {
  constexpr Vec3 cut_cost{0.4, 0.3, 0.1};
  const int fewest = std::min((share.ranks + rules.fewest_of - 1) / rules.fewest_of, share.ranks / 2);
  const double total = std::reduce(planes.begin(), planes.begin() + share.cells.extent(0));

  std::array best{Share{{}, share.first_rank, fewest, 0},
                  Share{share.cells, share.first_rank + fewest, share.ranks - fewest, total}};
  double least = HUGE_VAL;
  for (int axis = 0; axis < 3; ++axis) {
    const int lo = share.cells.lo[axis];
    const int length = share.cells.extent(axis);
    double below = 0;
    for (int cut = 1; cut < length && axis == rules.first_axis.value_or(axis); ++cut) {
      below += planes[cut - 1];
      const auto fair = static_cast<int>(total > 0 ? std::lround(below / total * share.ranks) : 0);
      const int low_ranks = std::clamp(fair, fewest, share.ranks - fewest);
      const int high_ranks = share.ranks - low_ranks;
      const double on_cut = (planes[cut - 1] + planes[cut]) / 2 + total / length;
      const double work =
          std::max(below / low_ranks, (total - below) / high_ranks) + cut_cost[axis] * on_cut / share.ranks;
      if (work >= least) continue;
      least = work;
      best = {Share{share.cells.with(axis, lo, lo + cut), share.first_rank, low_ranks, below},
              Share{share.cells.with(axis, lo + cut, lo + length), share.first_rank + low_ranks, high_ranks,
                    total - below}};
    }
    planes = planes.subspan(length);
  }
  return best;
}

Partition bisect_recursively(const Grid& grid, std::span<const double> costs, CutRules rules) {
  if (std::ssize(costs) != grid.cells().size()) throw Error("a partition needs one cost for each of the rank's cells");
  const Communicator& ranks = grid.ranks();
  Partition result{std::vector<Box>(ranks.size())};
  std::vector<Share> shares{{{{}, grid.geometry().cells()}, 0, ranks.size(), std::reduce(costs.begin(), costs.end())}};
  while (true) {
    std::erase_if(shares, [&](const Share& share) {
      if (share.ranks > 1) return share.cells.empty();
      result.subdomains[share.first_rank] = share.cells;
      result.busiest = std::max(result.busiest, share.cost);
      return true;
    });
    if (shares.empty()) return result;

    std::vector<double> planes;
    for (const Share& share : shares) {
      planes.resize(planes.size() + planes_in(share.cells));
      add_to_planes(share.cells, grid.cells(), costs, std::span(planes).last(planes_in(share.cells)));
    }
    ranks.allreduce(planes, planes);

    std::span<const double> rest = planes;
    for (const Share& share : std::exchange(shares, {})) {
      std::ranges::copy(bisect(share, rest, rules), std::back_inserter(shares));
      if (!rules.keeps_to_first_axis) rules.first_axis.reset();
      rest = rest.subspan(planes_in(share.cells));
    }
  }
}

double mean_cost(const Grid& grid, std::span<const double> costs) {
  return grid.ranks().allreduce(std::reduce(costs.begin(), costs.end())) / grid.ranks().size();
}

}  // namespace

bool detail::has_transform(const Grid& grid) {
  return grid.ranks().allreduce(GridState::of(grid).transform_token.use_count(), Max{}) > 1;
}

int detail::slab_axis(const Geometry& geometry) { return geometry.resolved(2) ? 2 : geometry.resolved(1) ? 1 : 0; }

Partition detail::partition_into_slabs(const Grid& grid, std::span<const double> costs) {
  return bisect_recursively(grid, costs, {.first_axis = slab_axis(grid.geometry()), .keeps_to_first_axis = true});
}

Partition detail::partition_into_boxes(const Grid& grid, std::span<const double> costs) {
  const double mean = mean_cost(grid, costs);
  // Where the cost lies in few planes, the best cut now may leave only poor ones later. Then other beginnings and
  // uneven splits of the ranks often do better.
  Partition best = bisect_recursively(grid, costs, {});
  for (int trial = 0; trial < 9 && grid.ranks().size() > 2 && best.busiest > 1.05 * mean; ++trial) {
    Partition other = bisect_recursively(grid, costs, {.fewest_of = 2 + trial / 3, .first_axis = 2 - trial % 3});
    if (other.busiest < best.busiest) best = std::move(other);
  }
  return best;
}

Partition partition(const Grid& grid, std::span<const double> costs) {
  // Slabs spare a transform its transposes to and from whole lines, which is worth some unevenness.
  if (detail::has_transform(grid)) {
    Partition slabs = detail::partition_into_slabs(grid, costs);
    if (slabs.busiest <= 1.15 * mean_cost(grid, costs)) return slabs;
  }
  return detail::partition_into_boxes(grid, costs);
}

}  // namespace rondo
