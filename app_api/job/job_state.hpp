#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include <rondo/job.hpp>

#include "app_api/job/history.hpp"
#include "app_api/job/phase_clock.hpp"
#include "app_api/job/timeline.hpp"
#include "app_api/job/values.hpp"

namespace rondo {

/// The clock and the results behind a Job. Rank 0 alone touches files and the terminal.
///
/// A step is open from its start until its row is written. Earlier results stay in place until step 0 has closed on
/// every rank, so whatever set-up refuses costs the user nothing.
class Job::State {
 public:
  State(Runtime& runtime, std::shared_ptr<const detail::Values> values, const job::Timeline& timeline,
        std::filesystem::path results_folder);

  /// Closes the open step, and opens the next if there is one.
  void advance();
  /// Closes the step that the simulation left open, if any, and prints the summary.
  void finish();

 private:
  friend Job;
  friend Steps;
  friend Phase;
  using Clock = std::chrono::steady_clock;

  struct Milestone {
    std::int64_t step = 0;
    Clock::time_point time;
  };

  bool is_root() const { return runtime_.world().rank() == 0; }
  Step step() const { return timeline_.step(); }
  bool recording() const { return step_is_open_ && (step().number % history_every_ == 0 || timeline_.at_end_time()); }
  void check_recordable(std::string_view name, double value) const;
  void close_step();
  void show_progress();

  Runtime& runtime_;
  std::shared_ptr<const detail::Values> values_;
  std::filesystem::path results_folder_;
  std::int64_t history_every_;
  job::Timeline timeline_;
  bool step_is_open_ = true;
  job::History history_;
  std::map<std::string, job::History, std::less<>> arrays_;
  /// Those of `arrays_` that this step has set.
  std::set<job::History*> arrays_to_write_;
  job::PhaseClock phases_;
  Milestone last_shown_;
  double steps_per_second_ = 0;
};

}  // namespace rondo
