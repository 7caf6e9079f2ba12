#include <algorithm>
#include <numeric>

#include <rondo/balance.hpp>

#include "app_api/array/host_copy.hpp"
#include "app_api/balance/partition.hpp"

namespace rondo {
namespace {

/// A smaller gain is lost in the noise, or to the longer borders of uneven boxes.
constexpr double least_gain = 1.03;
/// The grid moves once the ranks have lost this many steps. A move takes one or two.
constexpr double move_cost = 1;

struct Work {
  double busiest;
  double mean;
};

Work work_of_ranks(const Communicator& ranks, double own) {
  const auto join = [](Work a, Work b) { return Work{std::max(a.busiest, b.busiest), a.mean + b.mean}; };
  return ranks.allreduce(Work{own, own / ranks.size()}, join);
}

/// Returns the time of a transform there and back on these boxes, in particles. Ranks wait for one another before and
/// after it, so it adds to the time of the busiest.
double transform_time(const Geometry& geometry, std::span<const Box> subdomains) {
  constexpr double of_lines = 0.6;
  constexpr double of_transposes = 0.3;
  const Box domain{{}, geometry.cells()};
  const int axis = detail::slab_axis(geometry);
  const double mean = static_cast<double>(domain.size()) / static_cast<double>(subdomains.size());
  const auto most = static_cast<double>(std::ranges::max(subdomains, {}, &Box::size).size());
  const auto is_slab = [&](const Box& box) {
    return box.empty() || box == domain.with(axis, box.lo[axis], box.hi[axis]);
  };
  // A rank transforms its own slab along all axes but the last. Other boxes are first shared out evenly.
  if (std::ranges::all_of(subdomains, is_slab)) return of_lines * (2 * most + mean) / 3;
  return of_lines * mean + of_transposes * most;
}

}  // namespace

void Balancer::prepare(std::vector<double> expected) {
  if (is_active()) move_if_it_helps(std::move(expected));
}

void Balancer::balance(std::span<const Particles* const> particles) {
  if (!is_active()) return;
  std::vector<double> by_cell(grid_.cells().size());
  for (const Particles* some : particles) {
    const std::vector<std::int64_t> counts = detail::to_host(some->count_by_cell(), std::ssize(by_cell));
    std::ranges::transform(by_cell, counts, by_cell.begin(), std::plus{});
  }
  move_if_it_helps(std::move(by_cell));
}

void Balancer::update(std::span<const Particles* const> particles) {
  if (!is_active()) return;
  double own = cell_cost_ * static_cast<double>(grid_.cells().size());
  for (const Particles* some : particles) own += static_cast<double>(some->size());
  const Work work = work_of_ranks(grid_.ranks(), own);
  if (work.mean == 0) return;
  // What the grid could reach may have improved, so a rank that stays busier than the mean is tried again, if slowly.
  const double ratio = work.busiest / work.mean;
  lost_ += std::max({ratio - reachable_, (ratio - least_gain) / 10, 0.0});
  if (lost_ > move_cost) balance(particles);
}

void Balancer::move_if_it_helps(std::vector<double> particles_by_cell) {
  for (double& cost : particles_by_cell) cost += cell_cost_;
  const Work work = work_of_ranks(grid_.ranks(), std::reduce(particles_by_cell.begin(), particles_by_cell.end()));
  if (work.mean == 0) return;
  const bool has_transform = detail::has_transform(grid_);
  const auto time_of = [&](double busiest, std::span<const Box> subdomains) {
    return busiest + (has_transform ? transform_time(grid_.geometry(), subdomains) : 0);
  };
  Partition better = detail::partition_into_boxes(grid_, particles_by_cell);
  if (has_transform) {
    Partition slabs = detail::partition_into_slabs(grid_, particles_by_cell);
    if (time_of(slabs.busiest, slabs.subdomains) <= time_of(better.busiest, better.subdomains))
      better = std::move(slabs);
  }
  const bool helps =
      time_of(better.busiest, better.subdomains) * least_gain < time_of(work.busiest, grid_.subdomains());
  reachable_ = (helps ? better.busiest : work.busiest) / work.mean;
  lost_ = 0;
  if (helps) grid_.move_to(std::move(better.subdomains));
}

}  // namespace rondo
