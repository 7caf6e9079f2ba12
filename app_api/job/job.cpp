#include <Kokkos_Core.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <rondo/job.hpp>

#include "app_api/job/job_keys.hpp"
#include "app_api/job/job_state.hpp"
#include "app_api/job/reports.hpp"
#include "app_api/job/results_folder.hpp"
#include "launch/deck/text.hpp"

namespace rondo {

Job::State::State(Runtime& runtime, std::shared_ptr<const detail::Values> values, const job::Timeline& timeline,
                  std::filesystem::path results_folder)
    : runtime_(runtime),
      values_(std::move(values)),
      results_folder_(std::move(results_folder)),
      history_every_(Parameters(values_)[job::job_keys.history_every]),
      timeline_(timeline),
      history_(results_folder_ / "history.csv"),
      phases_(runtime) {}

void Job::State::advance() {
  close_step();
  if (timeline_.is_over()) return;
  if (is_root()) show_progress();

  timeline_.advance();
  step_is_open_ = true;
  runtime_.set_step(step().number);
}

void Job::State::close_step() {
  values_->refuse_profile_faults();
  if (step().number == 0) {
    runtime_.world().barrier();
    if (is_root()) job::open_results_folder(results_folder_, values_->resolved_deck());
    // Other ranks may write into the folder from step 1 on.
    runtime_.world().barrier();
    phases_.end_set_up();
    last_shown_.time = Clock::now();
  }
  if (is_root() && recording()) history_.write_row(step().number, step().time);
  for (job::History* array : std::exchange(arrays_to_write_, {})) array->write_row(step().number, step().time);
  step_is_open_ = false;
}

void Job::State::check_recordable(std::string_view name, double value) const {
  if (!step_is_open_) throw Error(fmt::format("cannot record {}: the step loop has ended", name));
  if (std::isfinite(value)) return;
  throw Error(fmt::format("{} is {} in step {} on rank {}; if the run has gone unstable, try a smaller time.dt", name,
                          std::isnan(value) ? "NaN" : "infinite", step().number, runtime_.world().rank()));
}

void Job::State::show_progress() {
  constexpr double seconds_between_lines = 0.25;
  // The rate forgets the past over about this long, since steps slow down as a beam fills its box.
  constexpr double seconds_remembered = 3;

  const Milestone now{step().number, Clock::now()};
  const double seconds = std::chrono::duration<double>(now.time - last_shown_.time).count();
  if (seconds < seconds_between_lines || now.step == last_shown_.step) return;

  const double latest = static_cast<double>(now.step - last_shown_.step) / seconds;
  const double weight = last_shown_.step == 0 ? 1 : seconds / (seconds + seconds_remembered);
  steps_per_second_ += weight * (latest - steps_per_second_);
  runtime_.show_progress(job::progress_line(now.step, timeline_.last_step(), steps_per_second_));
  last_shown_ = now;
}

void Job::State::finish() {
  if (step_is_open_) close_step();
  values_->refuse_profile_faults();
  const std::vector<job::PhaseTime> phases = phases_.mean_over_ranks();
  if (!is_root()) return;
  runtime_.show_progress("");
  fmt::print("{}", job::closing_summary(step().number, runtime_.world().size(), results_folder_, phases));
}

Job::Job(State& state) : Parameters(state.values_), state_(state) {}

Runtime& Job::runtime() const { return state_.runtime_; }
Step Job::step() const { return state_.step(); }
bool Job::reproducible() const { return (*this)[job::job_keys.reproducible]; }
bool Job::recording() const { return state_.recording(); }
const std::filesystem::path& Job::results_folder() const { return state_.results_folder_; }

void Job::record(std::string_view column, double value) {
  state_.check_recordable(column, value);
  if (recording()) state_.history_.set(column, value);
}

void Job::record(std::string_view name, std::span<const double> values) {
  if (name.empty() || name == "history" ||
      !std::ranges::all_of(name, [](char c) { return deck::is_word(c) || c == '.'; })) {
    throw Error(fmt::format(
        "cannot record the array '{}': it needs a name other than history, made of letters, digits, _ and dots", name));
  }
  for (const double& value : values) {
    if (!std::isfinite(value)) state_.check_recordable(fmt::format("{}[{}]", name, &value - values.data()), value);
  }
  state_.check_recordable(name, 0);
  if (!recording() || !state_.is_root()) return;
  job::History& array =
      state_.arrays_.try_emplace(std::string(name), results_folder() / fmt::format("{}.csv", name)).first->second;
  array.set_numbered(values);
  state_.arrays_to_write_.insert(&array);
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

Job::Steps Job::steps() {
  if (state_.step().number > 0 || !state_.step_is_open_) throw Error("a job has only one step loop");
  state_.advance();
  return Steps(state_);
}

Step Job::Steps::operator*() const { return state_->step(); }
bool Job::Steps::operator==(std::default_sentinel_t) const { return !state_->step_is_open_; }

Job::Steps& Job::Steps::operator++() {
  state_->advance();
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
