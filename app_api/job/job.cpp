#include <Kokkos_Core.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include <rondo/job.hpp>

#include "app_api/job/job_keys.hpp"
#include "app_api/job/job_state.hpp"
#include "app_api/job/reports.hpp"
#include "app_api/storage/draft.hpp"
#include "launch/rank/resumable.hpp"

namespace rondo {

Job::State::State(Runtime& runtime, std::shared_ptr<const detail::Values> values, const job::Timeline& timeline,
                  job::ResultsFolder results, bool is_restart)
    : runtime_(runtime),
      values_(std::move(values)),
      timeline_(timeline),
      results_(std::move(results)),
      is_restart_(is_restart),
      history_every_(parameters_[job::job_keys.history_every]) {}

bool Job::State::prepare(std::span<const AnyKey> keys) {
  if (is_root()) results_.claim();
  if (!is_restart_) return true;
  if (is_root()) beginning_ = job::plan_restart(values_, keys, results_, checkpoints_);
  std::fflush(stdout);
  world().broadcast(beginning_.kind);
  return beginning_.kind != job::Beginning::Kind::finished_already;
}

void Job::State::begin_loop(std::vector<detail::StoredPart> parts) {
  if (step().number > 0 || !step_is_open_) throw Error("a job has only one step loop");
  parts_ = std::move(parts);
  rehearse_storing();
  is_resuming() ? resume() : close_step();
  if (step().number == 0) write_snapshot_if_due();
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

void Job::State::end_loop() {
  schedule_.end_loop();
  parts_.clear();
}

void Job::State::open_next_step() {
  if (timeline_.is_over()) return;
  if (is_root()) show_progress();
  timeline_.advance();
  step_is_open_ = true;
  runtime_.set_step(step().number);
}

void Job::State::close_step() {
  values_->refuse_profile_faults();
  if (step().number == 0) {
    if (is_resuming()) throw InputError("cannot resume: this program has no step loop");
    world().barrier();
    if (is_root()) results_.open_afresh(values_->resolved_deck());
  }
  if (is_root() && recording()) records_.write_rows(step());
  step_is_open_ = false;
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
  runtime_.show_progress(job::progress_line(now.step, timeline_.last_step(), steps_per_second_));
  last_shown_ = now;
}

std::vector<job::PhaseTime> Job::State::account_for_time() {
  std::vector<job::PhaseTime> phases = phases_.mean_over_ranks();
  if (is_root()) storage::write_file(results_.path() / "phases.csv", job::phases_table(phases));
  return phases;
}

void Job::State::finish() {
  if (step_is_open_) close_step();
  values_->refuse_profile_faults();
  const std::vector<job::PhaseTime> phases = account_for_time();
  if (!is_root()) return;
  records_.flush_to_disk();
  results_.mark_finished(step());
  runtime_.show_progress("");
  fmt::print("{}", job::closing_summary(step().number - first_step_, world().size(), results_.path(), phases));
}

Job::Job(State& state) : Parameters(state.values_), state_(state) {}

Runtime& Job::runtime() const { return state_.runtime_; }
Step Job::step() const { return state_.step(); }
bool Job::reproducible() const { return (*this)[job::job_keys.reproducible]; }
bool Job::recording() const { return state_.recording(); }
const std::filesystem::path& Job::results_folder() const { return state_.results_.path(); }

void Job::record(std::string_view column, double value, std::string_view unit) {
  state_.check_recordable(column, value);
  if (recording()) state_.records_.set(column, value, unit);
}

void Job::record(std::string_view name, std::span<const double> values, std::string_view unit) {
  job::Records::check_array_name(name);
  for (const double& value : values) {
    if (!std::isfinite(value)) state_.check_recordable(fmt::format("{}[{}]", name, &value - values.data()), value);
  }
  state_.check_recordable(name, 0);
  if (recording() && state_.is_root()) state_.records_.set(name, values, unit);
}

void Job::set_dt(double dt) {
  if (!(dt > 0)) {
    throw Error(
        fmt::format("rank {} set dt to {} in step {}, but it must be above 0", world().rank(), dt, step().number));
  }
  const double shortest = world().allreduce(dt, Min{});
  if (std::isinf(shortest)) throw Error(fmt::format("every rank set dt to infinity in step {}", step().number));
  state_.timeline_.set_dt(shortest);
}

Job::Steps::Steps(State& state, std::vector<detail::StoredPart> parts) : Steps(state) {
  // The constructor has delegated, so the destructor runs even if this throws.
  state.begin_loop(std::move(parts));
}

Job::Steps::~Steps() { state_.end_loop(); }

Step Job::Steps::Iterator::operator*() const { return state->step(); }
bool Job::Steps::Iterator::operator==(std::default_sentinel_t) const { return !state->step_is_open_; }

Job::Steps::Iterator& Job::Steps::Iterator::operator++() {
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

}  // namespace rondo
