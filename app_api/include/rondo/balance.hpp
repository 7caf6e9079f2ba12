#pragma once

#include <span>
#include <vector>

#include <rondo/particles.hpp>

namespace rondo {

struct Partition {
  std::vector<Box> subdomains;
  /// The highest cost of any one of them.
  double busiest = 0;
};

/// Returns boxes of nearly equal cost for `Grid::move_to`, by recursive bisection. `costs` is an array over
/// `grid.cells()`. Collective.
Partition partition(const Grid& grid, std::span<const double> costs);

/// Moves a grid's boxes so that ranks have equal work. Work is counted in particles and cells and never timed, so a run
/// repeats. A transform on the grid counts too. It leaves alone a grid whose `ranks` were given. All its calls are
/// collective.
class Balancer {
 public:
  /// `cell_cost` is the work of a cell, in particles.
  explicit Balancer(Grid grid, double cell_cost = 0.1) : grid_(std::move(grid)), cell_cost_(cell_cost) {}

  /// Balances for particles that are yet to be loaded, given how many are expected in each of `grid.cells()`.
  void prepare(std::vector<double> expected);
  /// Balances now, if that helps.
  void balance(std::span<const Particles* const> particles);
  /// Call this in each step. It balances once the time that ranks have lost by waiting has grown to what a move takes.
  void update(std::span<const Particles* const> particles);

 private:
  bool is_active() const { return grid_.spec().ranks == Index3{} && grid_.ranks().size() > 1; }
  void move_if_it_helps(std::vector<double> particles_by_cell);

  Grid grid_;
  double cell_cost_;
  /// The busiest rank's work over the mean, as the last balancing left it. Whole cells may allow no better.
  double reachable_ = 1;
  /// The time that ranks have lost by waiting since then, in steps.
  double lost_ = 0;
};

}  // namespace rondo
