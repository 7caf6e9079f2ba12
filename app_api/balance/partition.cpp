#include "app_api/balance/partition.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "app_api/grid/grid_state.hpp"

namespace rondo {
namespace detail {
namespace {

/// Slabs are cut across this axis, which is the last that is resolved.
int slab_axis(const Geometry& geometry) { return geometry.resolved(2) ? 2 : geometry.resolved(1) ? 1 : 0; }

constexpr auto join_peaks = [](const PeakLoad& a, const PeakLoad& b) { return PeakLoad::join(a, b); };

}  // namespace

PeakLoad load_of(const Box& cells, double work, const Geometry& geometry) {
  const int axis = slab_axis(geometry);
  const bool is_slab = cells.empty() || cells == Box{{}, geometry.cells()}.with(axis, cells.lo[axis], cells.hi[axis]);
  return {work, static_cast<double>(cells.size()), is_slab ? 0.0 : cells.extent(axis)};
}

PeakLoad load_on(const Subdomains& subdomains, const Grid& grid, std::span<const double> costs) {
  const Box own = grid.cells();
  std::vector<Parcel<double>> parts;
  for (const int rank : subdomains.meeting(own, {})) {
    const Box part = intersection(subdomains[rank], own);
    double sum = 0;
    for (Index3 cell = part.lo; cell.z < part.hi.z; cell = part.after(cell)) sum += costs[own.offset(cell)];
    parts.push_back({rank, {sum}});
  }
  double work = 0;
  for (const Parcel<double>& part : grid.ranks().sparse_exchange(parts)) work += part.data.at(0);
  return grid.ranks().allreduce(load_of(subdomains[grid.ranks().rank()], work, grid.geometry()), join_peaks);
}

StepModel::StepModel(const Grid& grid, double transforms)
    : transforms_(transforms),
      ranks_(grid.ranks().size()),
      mean_cells_(static_cast<double>(Box{{}, grid.geometry().cells()}.size()) / ranks_),
      planes_(grid.geometry().cells()[slab_axis(grid.geometry())]) {}

StepModel::StepModel(const Grid& grid)
    : StepModel(grid, grid.ranks().allreduce(GridState::of(grid).transforms.use_count(), Max{}) > 1 ? 1 : 0) {}

double StepModel::transform_time(const PeakLoad& peak) const {
  constexpr double of_lines = 0.6;
  constexpr double of_transposes = 0.3;
  constexpr double of_partner = 200;
  // A rank transforms its own slab along all axes but the last.
  if (peak.planes_cut == 0) return transforms_ * of_lines * (2 * peak.cells + mean_cells_) / 3;
  // Other boxes first go to the ranks that have their planes, in even shares.
  const double partners = std::ceil(ranks_ * peak.planes_cut / planes_);
  return transforms_ * (of_lines * mean_cells_ + of_transposes * peak.cells + of_partner * partners);
}

Proposal::Proposal(Grid grid, std::span<const double> costs, const StepModel& model, std::span<const int> hosts)
    : grid_(std::move(grid)), row_(hosts) {
  if (std::ssize(costs) != grid_.cells().size()) throw Error("a partition needs one cost for each of the rank's cells");
  const double mean = grid_.ranks().allreduce(std::reduce(costs.begin(), costs.end())) / row_.size();
  std::vector<CutRules> rules;
  if (model.has_transforms()) rules.push_back({.first_axis = slab_axis(grid_.geometry()), .keeps_to_first_axis = true});
  rules.emplace_back();
  if (try_rules(costs, model, rules) <= 1.05 * mean || row_.size() <= 2) return;

  // Where the cost lies in few planes, the best cut now may leave only poor ones later. Then other beginnings and
  // uneven splits of the ranks often do better.
  rules.clear();
  for (int trial = 0; trial < 9; ++trial) rules.push_back({.fewest_of = 2 + trial / 3, .first_axis = 2 - trial % 3});
  try_rules(costs, model, rules);
}

double Proposal::try_rules(std::span<const double> costs, const StepModel& model, std::span<const CutRules> rules) {
  std::vector<std::vector<Share>> outcomes = bisect_recursively(grid_, costs, row_, rules);
  std::vector<PeakLoad> peaks(rules.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    for (const Share& share : outcomes[i])
      peaks[i] = PeakLoad::join(peaks[i], load_of(share.cells, share.cost, grid_.geometry()));
  }
  grid_.ranks().allreduce(peaks, peaks, join_peaks);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (model.time(peaks[i]) >= model.time(peak_)) continue;
    peak_ = peaks[i];
    shares_ = std::move(outcomes[i]);
  }
  return std::ranges::min(peaks, {}, &PeakLoad::work).work;
}

std::vector<Box> Proposal::subdomains() const {
  // The rank that has a share's first cell speaks for it.
  std::vector<Share> own = shares_;
  std::erase_if(own, [&](const Share& share) { return !grid_.cells().contains(share.cells.lo); });
  std::vector<Box> boxes(row_.size());
  for (const Share& share : grid_.ranks().allgatherv(own)) boxes[row_[share.first_place]] = share.cells;
  return boxes;
}

}  // namespace detail

Partition partition(const Grid& grid, std::span<const double> costs) {
  const detail::StepModel model(grid);
  const detail::Proposal proposal(grid, costs, model, grid.ranks().nodes());
  return {proposal.subdomains(), proposal.peak().work};
}

}  // namespace rondo
