#include <algorithm>
#include <numeric>
#include <utility>

#include <rondo/balance.hpp>

#include "app_api/array/host_copy.hpp"
#include "app_api/balance/move_policy.hpp"
#include "app_api/balance/partition.hpp"
#include "app_api/grid/grid_state.hpp"
#include "app_api/grid/step_reduction.hpp"
#include "comm/api/internals.hpp"
#include "comm/engine/context.hpp"

namespace rondo {
namespace detail {

/// What one step was like for one rank or, once joined, for all.
struct Workload {
  // Work is counted in particles.
  PeakLoad peak{};
  double total_work = 0;
  /// The fields that were transformed there and back.
  double transforms = 0;
  double ranks_per_core = 1;
};

struct JoinWorkloads {
  Workload operator()(const Workload& a, const Workload& b) const {
    return {.peak = PeakLoad::join(a.peak, b.peak),
            .total_work = a.total_work + b.total_work,
            .transforms = std::max(a.transforms, b.transforms),
            .ranks_per_core = std::max(a.ranks_per_core, b.ranks_per_core)};
  }
};

}  // namespace detail

namespace {

using detail::JoinWorkloads;
using detail::Workload;
using ParticleSets = std::span<const Particles* const>;

double ranks_per_core_of_host(const Communicator& ranks) {
  const comm::NodeLoad& load = comm::Internals::context_of(ranks).engine().router().shm().node().load();
  return std::max(static_cast<double>(load.live_ranks) / std::max(load.usable_cpus.load(), 1), 1.0);
}

}  // namespace

class Balancer::State {
 public:
  State(Grid grid, double cell_cost, const MoveCost& move_cost)
      : grid_(std::move(grid)), cell_cost_(cell_cost), move_cost_(move_cost), policy_(move_cost) {}

  bool is_active() const { return grid_.spec().ranks == Index3{} && ranks().size() > 1; }

  std::vector<double> count_by_cell(ParticleSets particles) const {
    std::vector<double> by_cell(grid_.cells().size());
    for (const Particles* some : particles) {
      const std::vector<std::int64_t> counts = detail::to_host(some->count_by_cell(), std::ssize(by_cell));
      std::ranges::transform(by_cell, counts, by_cell.begin(), std::plus{});
    }
    return by_cell;
  }

  void move_if_it_helps(std::vector<double> particles_by_cell) {
    const Workload now = ranks().allreduce(workload_of(std::reduce(particles_by_cell.begin(), particles_by_cell.end())),
                                           JoinWorkloads{});
    const detail::StepModel model(grid_);
    const auto helps = [&](const detail::PeakLoad& peak) {
      return detail::gains_enough(model.time(now.peak), model.time(peak));
    };
    if (now.total_work == 0 || !helps(model.ideal(now.total_work))) return;
    const detail::Proposal proposal(grid_, costs_of(std::move(particles_by_cell)), model, ranks().nodes());
    if (helps(proposal.peak())) grid_.move_to(proposal.subdomains());
  }

  void update(ParticleSets particles, std::optional<std::int64_t> steps_left) {
    detail::GridState& state = detail::GridState::of(grid_);
    double count = 0;
    for (const Particles* some : particles) count += static_cast<double>(some->size());
    Workload own = workload_of(count);
    own.transforms = *state.transforms - std::exchange(transforms_so_far_, *state.transforms);
    own.ranks_per_core = move_cost_.ranks_per_core.value_or(ranks_per_core_of_host(ranks()));

    // The ranks learn of a step in the next one, so that none waits for the reduction.
    const auto earlier = std::exchange(pending_, state.reduction->add(own, JoinWorkloads{}));
    const bool has_moved_since = std::exchange(moves_so_far_, grid_.moves()) != grid_.moves();
    if (earlier && !has_moved_since) act_on(earlier(), particles, steps_left);
  }

 private:
  const Communicator& ranks() const { return grid_.ranks(); }

  void act_on(const Workload& all, ParticleSets particles, std::optional<std::int64_t> steps_left) {
    const detail::StepModel model(grid_, all.transforms);
    const auto work_of = [&](const detail::PeakLoad& peak) {
      return detail::SubdomainWork{peak.work, model.transform_time(peak)};
    };
    const detail::StepWork step{work_of(all.peak), all.total_work / ranks().size(), all.ranks_per_core};
    if (!policy_.is_look_due(step, steps_left)) return;

    detail::GridState& state = detail::GridState::of(grid_);
    if (!policy_.has_left_first()) first_subdomains_ = state.subdomains;
    const std::vector<double> costs = costs_of(count_by_cell(particles));
    std::optional<detail::Proposal> proposal;
    using enum detail::MovePolicy::Action;
    const auto action =
        policy_.choose([&] { return work_of(load_on(*first_subdomains_, grid_, costs)); },
                       [&] { return work_of(proposal.emplace(grid_, costs, model, ranks().nodes()).peak()); });
    if (action == move) grid_.move_to(proposal->subdomains());
    if (action == move_to_first) state.move_to(*first_subdomains_, state.spec.halo, Caller::current());
  }

  Workload workload_of(double particles) const {
    const double work = particles + cell_cost_ * static_cast<double>(grid_.cells().size());
    return {.peak = detail::load_of(grid_.cells(), work, grid_.geometry()), .total_work = work};
  }

  std::vector<double> costs_of(std::vector<double> particles_by_cell) const {
    for (double& cost : particles_by_cell) cost += cell_cost_;
    return particles_by_cell;
  }

  Grid grid_;
  double cell_cost_;
  MoveCost move_cost_;
  detail::MovePolicy policy_;
  detail::Reduced<Workload> pending_;
  std::optional<detail::Subdomains> first_subdomains_;
  // These are the grid's counts at the last update.
  double transforms_so_far_ = 0;
  std::int64_t moves_so_far_ = 0;
};

Balancer::Balancer(Grid grid, double cell_cost, const MoveCost& move_cost)
    : state_(std::make_shared<State>(std::move(grid), cell_cost, move_cost)) {}

void Balancer::prepare(std::vector<double> expected) {
  if (state_->is_active()) state_->move_if_it_helps(std::move(expected));
}

void Balancer::balance(ParticleSets particles) {
  if (state_->is_active()) state_->move_if_it_helps(state_->count_by_cell(particles));
}

void Balancer::update(ParticleSets particles, std::optional<std::int64_t> steps_left) {
  if (state_->is_active()) state_->update(particles, steps_left);
}

}  // namespace rondo
