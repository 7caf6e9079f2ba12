#pragma once

#include <algorithm>
#include <cmath>

#include <rondo/balance.hpp>

#include "app_api/balance/bisection.hpp"
#include "app_api/grid/subdomains.hpp"

namespace rondo::detail {

/// The most that any of some subdomains has, of each thing that the time of a step depends on.
struct PeakLoad {
  static PeakLoad join(const PeakLoad& a, const PeakLoad& b) {
    return {std::max(a.work, b.work), std::max(a.cells, b.cells), std::max(a.planes_cut, b.planes_cut)};
  }

  /// It is counted in particles.
  double work = 0;
  double cells = 0;
  /// The planes across the last resolved axis of which a subdomain has only a part. A slab has none.
  double planes_cut = 0;
};

/// Returns the load of one subdomain.
PeakLoad load_of(const Box& cells, double work, const Geometry& geometry);

/// Returns the load that other subdomains would have, given `costs` as `partition` takes them. Collective.
PeakLoad load_on(const Subdomains& subdomains, const Grid& grid, std::span<const double> costs);

/// The time of a step on given subdomains, in particles. It decides between slabs and other boxes, and whether to move.
class StepModel {
 public:
  /// `transforms` is the weight of one transform there and back.
  StepModel(const Grid& grid, double transforms);
  /// Expects one transform in a step if any rank has one on the grid. Collective.
  explicit StepModel(const Grid& grid);

  bool has_transforms() const { return transforms_ > 0; }
  /// Ranks wait for one another before and after a transform, so its time adds to that of the busiest.
  double time(const PeakLoad& peak) const { return peak.work + transform_time(peak); }
  double transform_time(const PeakLoad& peak) const;
  /// Returns the load of even slabs, which no subdomains can beat.
  PeakLoad ideal(double total_work) const { return {total_work / ranks_, mean_cells_, 0}; }

 private:
  double transforms_;
  double ranks_;
  double mean_cells_;
  double planes_;
};

/// The subdomains that a model finds fastest. Each rank knows only those that meet its own cells.
class Proposal {
 public:
  /// Takes `costs` as `partition` does, and the host of each rank. Collective.
  Proposal(Grid grid, std::span<const double> costs, const StepModel& model, std::span<const int> hosts);

  const PeakLoad& peak() const { return peak_; }
  /// Returns the box of each rank. Collective.
  std::vector<Box> subdomains() const;

 private:
  /// Keeps the outcome of any rules that beat what it has. Returns the least work of the busiest rank among them.
  double try_rules(std::span<const double> costs, const StepModel& model, std::span<const CutRules> rules);

  Grid grid_;
  RankRow row_;
  std::vector<Share> shares_;
  PeakLoad peak_{.work = HUGE_VAL};
};

}  // namespace rondo::detail
