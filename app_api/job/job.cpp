#include <Kokkos_Core.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include <rondo/job.hpp>

#include "app_api/files/partial_file.hpp"
#include "app_api/grid/grid_keys.hpp"
#include "app_api/job/job_state.hpp"
#include "app_api/job/reports.hpp"
#include "app_api/keys/job_keys.hpp"
#include "app_api/restart/allowed_changes.hpp"
#include "launch/rank/resumable.hpp"

namespace rondo {

Job::State::State(Runtime& runtime, std::shared_ptr<const detail::KeyValues> values, bool is_restart, Purpose purpose)
    : runtime_(runtime),
      values_(std::move(values)),
      is_restart_(is_restart),
      purpose_(purpose),
      history_every_(parameters_[job::job_keys.history_every]) {}

bool Job::State::prepare(std::span<const AnyKey> keys) {
  using Kind = job::StartPlan::Kind;
  if (is_root()) {
    results_.claim(parameters_, purpose_ != Purpose::run);
    if (is_restart_) start_plan_ = job::plan_restart(values_, keys, results_, checkpoints_);
    std::fflush(stdout);
    if (start_plan_.kind == Kind::afresh) {
      job::refuse_unknown_allowances(values_, nullptr);
      results_.require_movable(parameters_);
    }
  }
  world().broadcast(start_plan_.kind);
  return start_plan_.kind != Kind::finished_already;
}

void Job::State::begin_loop(std::vector<detail::StoredPart> parts) {
  if (std::exchange(has_reached_loop_, true)) throw Error("a job has only one step loop");
  parts_ = std::move(parts);
  rehearse_storing();
  values_->refuse_profile_faults();
  if (purpose_ == Purpose::check_stored_parts) throw CheckEnded();
  if (is_resuming()) {
    resume();
  } else {
    if (is_snapshot_due()) require_finite_state("the run cannot start");
    close_step();
    write_snapshot_if_due();
  }
  if (can_checkpoint_) schedule_.begin_loop();
  // Other ranks may write into the folder from here on, and all of them will answer SIGTERM.
  world().barrier();
  if (can_checkpoint_ && is_root()) launch::announce_resumable(first_step_);
  phases_.end_set_up();
  last_shown_ = {first_step_, Clock::now()};
  open_next_step();
}

void Job::State::advance() {
  close_step();
  write_snapshot_if_due();
  write_checkpoint_if_due();
  open_next_step();
}

void Job::State::leave_loop_early() {
  has_left_loop_ = true;
  history_.set_deferred();
  require_finite_end();
}

void Job::State::require_finite_end() {
  require_finite_state(fmt::format("the run has not finished in step {}", step().number));
}

void Job::State::end_loop() {
  schedule_.end_loop();
  parts_.clear();
}

void Job::State::open_next_step() {
  if (clock_.is_over()) return require_finite_end();
  if (is_root()) show_progress();
  clock_.advance();
  step_is_open_ = true;
  runtime_.set_step(step().number);
}

void Job::State::close_step() {
  values_->refuse_profile_faults();
  if (step().number == 0) {
    if (is_resuming()) throw InputError("cannot resume: this program has no step loop");
    world().barrier();
    if (purpose_ != Purpose::run) throw CheckEnded();
    if (is_root()) results_.open_afresh(values_->resolved_deck());
  }
  // A look at the files costs a request to the server on a network file system, which is too much for every step.
  // Rows go to open files. No name in the folder changes without a look, since it may be another run's by now.
  if (is_root() &&
      (Clock::now() - last_repair_ > std::chrono::seconds(1) || (recording() && history_.needs_new_files()))) {
    repair_results();
  }
  // A program that records only if `recording` has nothing for the step in which it has left its loop.
  if (is_root() && recording())
    history_.write_rows(results_.folder(), step(), is_due(history_every_) || clock_.is_over());
  history_.drop_deferred();
  step_is_open_ = false;
}

void Job::State::repair_results() {
  results_.repair();
  history_.repair(results_.folder());
  snapshots_.notice_loss(results_.folder());
  checkpoints_.notice_loss(results_.folder());
  last_repair_ = Clock::now();
}

void Job::State::check_recordable(std::string_view name, double value) const {
  if (!step_is_open_) throw Error(fmt::format("cannot record {}: the step loop has ended", name));
  if (std::isfinite(value)) return;
  throw Error(fmt::format("{} is {} in step {} on rank {}; if the run has gone unstable, try a smaller time.dt", name,
                          std::isnan(value) ? "NaN" : "infinite", step().number, world().rank()));
}

void Job::State::show_progress() {
  constexpr double seconds_between_lines = 0.25;
  // The rate forgets the past over about this long, since steps slow down as a beam fills its box.
  constexpr double seconds_remembered = 3;

  const Milestone now{step().number, Clock::now()};
  const double seconds = std::chrono::duration<double>(now.time - last_shown_.time).count();
  if (seconds < seconds_between_lines || now.step == last_shown_.step) return;

  const double latest = static_cast<double>(now.step - last_shown_.step) / seconds;
  const double weight = last_shown_.step == first_step_ ? 1 : seconds / (seconds + seconds_remembered);
  steps_per_second_ += weight * (latest - steps_per_second_);
  runtime_.show_progress(job::progress_line(now.step, clock_.last_step(), steps_per_second_));
  last_shown_ = now;
}

std::vector<job::PhaseTime> Job::State::account_for_time() {
  std::vector<job::PhaseTime> phases = phases_.mean_over_ranks();
  if (!is_root()) return phases;
  repair_results();
  storage::write_file(results_.folder(), "phases.csv", job::phases_table(phases));
  return phases;
}

void Job::State::finish() {
  if (step_is_open_) close_step();
  values_->refuse_profile_faults();
  const std::vector<job::PhaseTime> phases = account_for_time();
  if (!is_root()) return;
  history_.finish(results_.folder());
  results_.mark_finished(step());
  runtime_.show_progress("");
  fmt::print("{}", job::closing_summary(step().number - first_step_, world().size(), results_.path(), phases));
  std::fflush(stdout);
  account_for_snapshots();
}

Job::Job(State& state) : Parameters(state.values_), state_(state) {}

Runtime& Job::runtime() const { return state_.runtime_; }
Step Job::step() const { return state_.step(); }
bool Job::reproducible() const { return (*this)[job::job_keys.reproducible]; }
bool Job::checking() const { return state_.purpose_ != State::Purpose::run; }
bool Job::recording() const { return state_.recording(); }
const std::filesystem::path& Job::results_folder() const { return state_.results_.path(); }

void Job::record(std::string_view column, double value, std::string_view unit) {
  state_.check_recordable(column, value);
  if (recording()) return state_.history_.set(column, value, unit);
  if (!state_.is_root() || step().number == 0) return;
  state_.history_.defer(column, std::span(&value, 1), unit, false);
}

void Job::record(std::string_view name, std::span<const double> values, std::string_view unit) {
  job::History::check_array_name(name);
  for (const double& value : values) {
    if (!std::isfinite(value)) state_.check_recordable(fmt::format("{}[{}]", name, &value - values.data()), value);
  }
  state_.check_recordable(name, 0);
  if (!state_.is_root()) return;
  if (recording()) return state_.history_.set(name, values, unit);
  if (step().number == 0) return;
  state_.history_.defer(name, values, unit, true);
}

void Job::set_dt(double dt) {
  if (!(dt > 0)) {
    throw Error(
        fmt::format("rank {} set dt to {} in step {}, but it must be above 0", world().rank(), dt, step().number));
  }
  const double shortest = world().allreduce(dt, Min{});
  if (std::isinf(shortest)) throw Error(fmt::format("every rank set dt to infinity in step {}", step().number));
  state_.clock_.set_dt(shortest);
}

Job::Steps::Steps(State& state, std::vector<detail::StoredPart> parts) : Steps(state) {
  // The constructor has delegated, so the destructor runs even if this throws.
  state.begin_loop(std::move(parts));
}

Job::Steps::~Steps() noexcept(false) {
  const std::unique_ptr<State, void (*)(State*)> ends_loop(&state_, [](State* state) { state->end_loop(); });
  if (state_.step_is_open_ && std::uncaught_exceptions() == 0) state_.leave_loop_early();
}

Step Job::Steps::Iterator::operator*() const { return state->step(); }
bool Job::Steps::Iterator::operator==(std::default_sentinel_t) const { return !state->step_is_open_; }

Job::Steps::Iterator& Job::Steps::Iterator::operator++() {
  state->halo_check.run();
  state->advance();
  return *this;
}

Job::Phase Job::phase(std::string_view name) { return {state_, name}; }

// Kernels run behind the host on a device. The fences charge each to the phase that launched it.

Job::Phase::Phase(State& state, std::string_view name) : state_(state) {
  Kokkos::fence();
  state_.phases_.enter(name);
}

Job::Phase::~Phase() {
  Kokkos::fence();
  state_.phases_.leave();
}

Grid::Grid(const Job& job) : Grid(detail::grid_spec(job), job.world()) { job.state_.halo_check.add(*this); }

}  // namespace rondo
