#include <numeric>

#include <rondo/balance.hpp>

#include "app_api/array/host_copy.hpp"

namespace rondo {
namespace {

/// A smaller gain is lost in the noise, or to the longer borders of uneven boxes.
constexpr double least_gain = 1.03;
/// A move of the grid takes about as long as this many steps.
constexpr double move_cost = 1;

struct Work {
  double busiest;
  double mean;
};

Work work_of_ranks(const Communicator& ranks, double own) {
  const auto join = [](Work a, Work b) { return Work{std::max(a.busiest, b.busiest), a.mean + b.mean}; };
  return ranks.allreduce(Work{own, own / ranks.size()}, join);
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
  Partition better = partition(grid_, particles_by_cell);
  const bool helps = better.busiest * least_gain < work.busiest;
  reachable_ = (helps ? better.busiest : work.busiest) / work.mean;
  lost_ = 0;
  if (helps) grid_.move_to(std::move(better.subdomains));
}

}  // namespace rondo
