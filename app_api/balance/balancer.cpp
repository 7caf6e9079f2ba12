#include <algorithm>
#include <chrono>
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
  /// The most by which the work of a rank has grown since the step before.
  double rise = 0;
  /// The fields that were transformed there and back.
  double transforms = 0;
  double total_seconds = 0;
  // A rank is busy while it does not wait for another.
  double total_busy_seconds = 0;
  double busy_seconds_at_peak = 0;
};

struct JoinWorkloads {
  Workload operator()(const Workload& a, const Workload& b) const {
    return {.peak = PeakLoad::join(a.peak, b.peak),
            .total_work = a.total_work + b.total_work,
            .rise = std::max(a.rise, b.rise),
            .transforms = std::max(a.transforms, b.transforms),
            .total_seconds = a.total_seconds + b.total_seconds,
            .total_busy_seconds = a.total_busy_seconds + b.total_busy_seconds,
            .busy_seconds_at_peak = (a.peak.work >= b.peak.work ? a : b).busy_seconds_at_peak};
  }
};

}  // namespace detail

namespace {

using detail::JoinWorkloads;
using detail::Workload;
using ParticleSets = std::span<const Particles* const>;

Balancer::Times real_times(const Communicator& ranks) {
  return {std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(),
          comm::Internals::context_of(ranks).engine().waiter().seconds_waited()};
}

}  // namespace

class Balancer::State {
 public:
  State(Grid grid, double cell_cost, std::function<Times()> clock)
      : grid_(std::move(grid)), cell_cost_(cell_cost), clock_(std::move(clock)) {
    if (!clock_) clock_ = std::bind_front(real_times, grid_.ranks());
  }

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
    // A smaller gain is lost to the longer borders of uneven boxes.
    constexpr double least_gain = 1.03;
    const Workload now = ranks().allreduce(workload_of(std::reduce(particles_by_cell.begin(), particles_by_cell.end())),
                                           JoinWorkloads{});
    const detail::StepModel model(grid_);
    const auto helps = [&](const detail::PeakLoad& peak) {
      return model.time(peak) * least_gain < model.time(now.peak);
    };
    if (now.total_work == 0 || !helps(model.ideal(now.total_work))) return;
    const detail::Proposal proposal(grid_, costs_of(std::move(particles_by_cell)), model, ranks().nodes());
    if (helps(proposal.peak())) grid_.move_to(proposal.subdomains());
  }

  void update(ParticleSets particles, std::optional<std::int64_t> steps_left) {
    const std::optional<Moment> start = std::exchange(step_start_, moment(particles));
    if (!start || start->moves != grid_.moves()) {
      // At the start, and when something else has moved the grid, nothing is known of its steps.
      pending_ = {};
      policy_ = {};
      first_subdomains_ = detail::GridState::of(grid_).subdomains;
      return;
    }
    // The ranks learn of a step in the next one, so that none waits for the reduction.
    detail::StepReduction& reduction = *detail::GridState::of(grid_).reduction;
    const auto earlier =
        std::exchange(pending_, reduction.add(workload_between(*start, *step_start_), JoinWorkloads{}));
    if (earlier) act_on(earlier(), particles, steps_left);
  }

 private:
  using Action = detail::MovePolicy::Action;

  /// Where this rank's counts and clock stood.
  struct Moment {
    std::int64_t moves;
    double particles;
    double transforms;
    Times times;
  };

  const Communicator& ranks() const { return grid_.ranks(); }

  void act_on(const Workload& all, ParticleSets particles, std::optional<std::int64_t> steps_left) {
    const detail::StepModel model(grid_, all.transforms);
    const auto work_of = [&](const detail::PeakLoad& peak) {
      return detail::StepWork{peak.work, model.transform_time(peak)};
    };
    const detail::TimedStep step{.work = work_of(all.peak),
                                 .mean_work = all.total_work / ranks().size(),
                                 .rise = all.rise,
                                 .seconds = all.total_seconds / ranks().size(),
                                 .mean_busy_seconds = all.total_busy_seconds / ranks().size(),
                                 .busy_seconds_of_busiest = all.busy_seconds_at_peak};
    const Action action = policy_.after_step(step, work_of(model.ideal(all.total_work)), steps_left);
    if (action == Action::stay) return;

    detail::GridState& state = detail::GridState::of(grid_);
    const double start = clock_().elapsed;
    // Every rank must come to the same decisions, so all go by the same time.
    const auto seconds_taken = [&] { return ranks().allreduce(clock_().elapsed - start, Max{}); };
    const auto move_to = [&](detail::Subdomains subdomains) {
      former_subdomains_ = state.subdomains;
      state.move_to(std::move(subdomains), state.spec.halo, Caller::current());
    };
    const auto move_if_it_pays = [&](const detail::PeakLoad& peak, const auto& subdomains) {
      if (!policy_.pays(action, work_of(peak))) return policy_.note_vain_look(action, seconds_taken());
      move_to(subdomains());
      policy_.note_move(action, work_of(peak), seconds_taken());
    };
    if (action == Action::move_back) {
      move_to(*former_subdomains_);
      policy_.note_move_back(seconds_taken());
    } else if (action == Action::look_at_first) {
      move_if_it_pays(load_on(*first_subdomains_, grid_, costs_of(count_by_cell(particles))),
                      [&] { return *first_subdomains_; });
    } else {
      const detail::Proposal proposal(grid_, costs_of(count_by_cell(particles)),
                                      {grid_, all.transforms * policy_.stretch()}, ranks().nodes());
      move_if_it_pays(proposal.peak(), [&] { return detail::Subdomains(proposal.subdomains()); });
    }
    pending_ = {};
    step_start_ = moment(particles);
  }

  Moment moment(ParticleSets particles) const {
    double count = 0;
    for (const Particles* some : particles) count += static_cast<double>(some->size());
    return {grid_.moves(), count, *detail::GridState::of(grid_).transforms, clock_()};
  }

  Workload workload_of(double particles) const {
    const double work = particles + cell_cost_ * static_cast<double>(grid_.cells().size());
    return {.peak = detail::load_of(grid_.cells(), work, grid_.geometry()), .total_work = work};
  }

  Workload workload_between(const Moment& start, const Moment& end) const {
    Workload own = workload_of(end.particles);
    own.rise = end.particles - start.particles;
    own.transforms = end.transforms - start.transforms;
    own.total_seconds = end.times.elapsed - start.times.elapsed;
    own.total_busy_seconds = own.busy_seconds_at_peak = own.total_seconds - (end.times.waited - start.times.waited);
    return own;
  }

  std::vector<double> costs_of(std::vector<double> particles_by_cell) const {
    for (double& cost : particles_by_cell) cost += cell_cost_;
    return particles_by_cell;
  }

  Grid grid_;
  double cell_cost_;
  std::function<Times()> clock_;
  detail::MovePolicy policy_;
  std::optional<Moment> step_start_;
  detail::Reduced<Workload> pending_;
  std::optional<detail::Subdomains> first_subdomains_;
  std::optional<detail::Subdomains> former_subdomains_;
};

Balancer::Balancer(Grid grid, double cell_cost, std::function<Times()> clock)
    : state_(std::make_shared<State>(std::move(grid), cell_cost, std::move(clock))) {}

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
