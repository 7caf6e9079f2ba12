#include "app_api/balance/bisection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "app_api/grid/grid_state.hpp"

namespace rondo::detail {
namespace {

/// Returns this rank's costs, summed over each plane of a box: those across x, then y, then z.
std::vector<double> sums_over_planes(const Box& box, const Box& own, std::span<const double> costs) {
  std::vector<double> planes(std::int64_t{box.extent(0)} + box.extent(1) + box.extent(2));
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
  return planes;
}

/// Makes the cut that leaves the busier side least to do. A cut costs in proportion to what lies on it. Inside a host
/// it costs less across later axes, where it leaves whole the rows that kernels and transforms work on. Each side gets
/// the ranks that suit its cost, in whole hosts while the share has several.
std::array<Share, 2> bisect(const Share& share, std::span<const double> planes, const RankRow& row, CutRules rules) {
  const int first = share.first_place;
  const int end = first + share.ranks;
  const Vec3 cut_cost = row.host_edge_near(first, first, end) ? Vec3{0.4, 0.39, 0.38} : Vec3{0.4, 0.3, 0.1};
  const int fewest = std::min((share.ranks + rules.fewest_of - 1) / rules.fewest_of, share.ranks / 2);
  const double total = std::reduce(planes.begin(), planes.begin() + share.cells.extent(0));

  std::array best{Share{{}, first, fewest, 0}, Share{share.cells, first + fewest, share.ranks - fewest, total}};
  double least = HUGE_VAL;
  for (int axis = 0; axis < 3; ++axis) {
    const int lo = share.cells.lo[axis];
    const int length = share.cells.extent(axis);
    double below = 0;
    const bool is_allowed = rules.first_axis == axis || rules.first_axis == CutRules::any_axis;
    for (int cut = 1; cut < length && is_allowed; ++cut) {
      below += planes[cut - 1];
      const auto fair = static_cast<int>(total > 0 ? std::lround(below / total * share.ranks) : 0);
      const int wanted = first + std::clamp(fair, fewest, share.ranks - fewest);
      const int middle = row.host_edge_near(wanted, first, end).value_or(wanted);
      const double on_cut = (planes[cut - 1] + planes[cut]) / 2 + total / length;
      const double work =
          std::max(below / (middle - first), (total - below) / (end - middle)) + cut_cost[axis] * on_cut / share.ranks;
      if (work >= least) continue;
      least = work;
      best = {Share{share.cells.with(axis, lo, lo + cut), first, middle - first, below},
              Share{share.cells.with(axis, lo + cut, lo + length), middle, end - middle, total - below}};
    }
    planes = planes.subspan(length);
  }
  return best;
}

/// This rank's place in a tree of some ranks, whose first is the root. Each edge is used in one stage.
struct RankTree {
  static constexpr int fan_in = 8;

  struct Edge {
    int stage;
    int rank;
  };

  RankTree(std::span<const int> members, int me) {
    const std::int64_t own = std::ranges::lower_bound(members, me) - members.begin();
    int stage = 0;
    for (std::int64_t stride = 1; stride < std::ssize(members) && !parent; stride *= fan_in, ++stage) {
      const std::int64_t head = own - own % (stride * fan_in);
      if (head != own) parent = {stage, members[head]};
      const std::int64_t end = parent ? 0 : std::min<std::int64_t>(own + stride * fan_in, std::ssize(members));
      for (std::int64_t child = own + stride; child < end; child += stride) children.push_back({stage, members[child]});
    }
  }

  int stages() const { return 1 + (parent ? parent->stage : children.empty() ? 0 : children.back().stage); }

  std::optional<Edge> parent;
  std::vector<Edge> children;
};

/// A share while the ranks whose cells meet it are cutting it.
struct OpenShare {
  Share share;
  std::size_t rules;
  RankTree tree;
  std::vector<double> planes;
  std::array<Share, 2> halves{};
};

// A rank takes all its shares through each stage together. If it finished one before it began the next, the ranks would
// wait for one another in a chain. Any two ranks list their common shares in the same order.

/// `MessageRound` uses other tags on the same communicator.
constexpr int bisection_tag = 100;

void sum_planes_at_roots(const Communicator& ranks, std::span<OpenShare> shares, int stages) {
  std::vector<Request> sends;
  std::vector<double> theirs;
  for (int stage = 0; stage < stages; ++stage) {
    for (const OpenShare& open : shares) {
      if (open.tree.parent && open.tree.parent->stage == stage)
        sends.push_back(ranks.start_send(open.planes, open.tree.parent->rank, bisection_tag));
    }
    for (OpenShare& open : shares) {
      theirs.resize(open.planes.size());
      for (const RankTree::Edge& child : open.tree.children) {
        if (child.stage != stage) continue;
        ranks.receive(theirs, child.rank, bisection_tag);
        std::ranges::transform(open.planes, theirs, open.planes.begin(), std::plus{});
      }
    }
  }
  wait_all(sends);
}

void spread_halves_from_roots(const Communicator& ranks, std::span<OpenShare> shares, int stages) {
  std::vector<Request> sends;
  for (int stage = stages - 1; stage >= 0; --stage) {
    for (const OpenShare& open : shares) {
      for (const RankTree::Edge& child : open.tree.children) {
        if (child.stage == stage) sends.push_back(ranks.start_send(open.halves, child.rank, bisection_tag));
      }
    }
    for (OpenShare& open : shares) {
      if (open.tree.parent && open.tree.parent->stage == stage)
        ranks.receive(open.halves, open.tree.parent->rank, bisection_tag);
    }
  }
  wait_all(sends);
}

}  // namespace

RankRow::RankRow(std::span<const int> hosts) : ranks_(hosts.size()) {
  std::iota(ranks_.begin(), ranks_.end(), 0);
  std::ranges::stable_sort(ranks_, {}, [&](int rank) { return hosts[rank]; });
  for (int place = 1; place < size(); ++place) {
    if (hosts[ranks_[place]] != hosts[ranks_[place - 1]]) host_starts_.push_back(place);
  }
}

std::optional<int> RankRow::host_edge_near(int wanted, int first, int end) const {
  const std::span edges(std::ranges::upper_bound(host_starts_, first), std::ranges::lower_bound(host_starts_, end));
  if (edges.empty()) return std::nullopt;
  const auto above = std::ranges::lower_bound(edges, wanted);
  if (above == edges.begin()) return *above;
  return above == edges.end() || wanted - above[-1] <= *above - wanted ? above[-1] : *above;
}

std::vector<std::vector<Share>> bisect_recursively(const Grid& grid, std::span<const double> costs, const RankRow& row,
                                                   std::span<const CutRules> rules) {
  const GridState& state = GridState::of(grid);
  const Communicator& ranks = state.peers->ranks();
  std::vector<std::vector<Share>> finished(rules.size());
  std::vector<OpenShare> next;
  const auto take_on = [&](const Share& share, std::size_t number) {
    if (intersection(share.cells, grid.cells()).empty()) return;
    if (share.ranks == 1) return finished[number].push_back(share);
    next.push_back({share, number, RankTree(state.subdomains.meeting(share.cells, {}), ranks.rank()),
                    sums_over_planes(share.cells, grid.cells(), costs)});
  };
  // The cost of the whole matters only if it is not cut, and then this rank has all of it.
  const Share whole{{{}, grid.geometry().cells()}, 0, row.size(), std::reduce(costs.begin(), costs.end())};
  for (std::size_t number = 0; number < rules.size(); ++number) take_on(whole, number);

  while (!next.empty()) {
    std::vector<OpenShare> shares = std::exchange(next, {});
    int stages = 0;
    for (const OpenShare& open : shares) stages = std::max(stages, open.tree.stages());
    sum_planes_at_roots(ranks, shares, stages);
    for (OpenShare& open : shares) {
      CutRules own_rules = rules[open.rules];
      if (open.share.ranks < row.size() && !own_rules.keeps_to_first_axis) own_rules.first_axis = CutRules::any_axis;
      if (!open.tree.parent) open.halves = bisect(open.share, open.planes, row, own_rules);
    }
    spread_halves_from_roots(ranks, shares, stages);
    for (const OpenShare& open : shares) {
      for (const Share& half : open.halves) take_on(half, open.rules);
    }
  }
  return finished;
}

}  // namespace rondo::detail
