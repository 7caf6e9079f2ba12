#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include <rondo/job.hpp>

#include "app_api/grid/stale_halos.hpp"
#include "app_api/restart/start_plan.hpp"
#include "app_api/results/history.hpp"
#include "app_api/storage/checkpoint_archive.hpp"
#include "app_api/storage/snapshot_selection.hpp"
#include "app_api/timing/checkpoint_schedule.hpp"
#include "app_api/timing/phase_timer.hpp"
#include "app_api/timing/step_clock.hpp"

namespace rondo {

/// The clock and the results behind a Job. Rank 0 alone touches files and the terminal.
///
/// A step is open from its start until its row is written. Earlier results stay as they are until the set-up has ended
/// on every rank, so whatever that refuses costs the user nothing.
class Job::State {
 public:
  enum class Purpose {
    run,
    /// Refuses what a run would before its first step, and changes no file.
    check,
    /// Refuses only faults of profiles, and what the deck asks of the parts that the program passes to its step loop.
    check_stored_parts
  };
  /// Ends the program in a check, where a run would begin its first step. No handler of errors catches it.
  struct CheckEnded {};

  State(Runtime& runtime, std::shared_ptr<const detail::KeyValues> values, bool is_restart, Purpose purpose);

  /// Claims the results folder, and finds out where the run begins. Returns false if it has finished already.
  bool prepare(std::span<const AnyKey> keys);
  bool starts_afresh() const { return start_plan_.kind == job::StartPlan::Kind::afresh; }
  const std::filesystem::path& results_path() { return results_.path(); }
  bool has_reached_loop() const { return has_reached_loop_; }
  /// Closes the step that the simulation left open, if any, and prints the summary.
  void finish();

  /// Knows the grids that were made from the job.
  detail::StepEndHaloCheck halo_check;

 private:
  friend Job;
  friend Steps;
  friend Steps::Iterator;
  friend Phase;
  using Clock = std::chrono::steady_clock;

  struct Milestone {
    std::int64_t step = 0;
    Clock::time_point time;
  };

  const Communicator& world() const { return runtime_.world(); }
  bool is_root() const { return world().rank() == 0; }
  Step step() const { return clock_.step(); }
  bool is_resuming() const { return start_plan_.kind == job::StartPlan::Kind::resumed && step().number == 0; }
  bool is_due(std::int64_t every) const { return step().number % every == 0 || clock_.at_end_time(); }
  bool is_last() const { return clock_.is_over() || has_left_loop_; }
  bool recording() const { return step_is_open_ && !is_resuming() && (is_due(history_every_) || is_last()); }
  bool is_snapshot_due() const { return selection_.every > 0 && is_due(selection_.every); }
  void check_recordable(std::string_view name, double value) const;

  void begin_loop(std::vector<detail::StoredPart> parts);
  /// Closes the open step, and opens the next if there is one.
  void advance();
  /// The program has left the loop with a step open, which so becomes the last.
  void leave_loop_early();
  void require_finite_end();
  void end_loop();
  void open_next_step();
  void close_step();
  /// Brings back what has been removed or replaced in the results folder, or throws. For rank 0.
  void repair_results();
  void show_progress();
  /// Writes phases.csv. Collective.
  std::vector<job::PhaseTime> account_for_time();

  // In storing.cpp, and collective unless they say otherwise.
  void rehearse_storing();
  void hand_parts_to(Checkpoint::Archive& archive) const;
  /// `consequence` says what is left undone if the parts that a checkpoint would keep hold NaN.
  void require_finite_state(const std::string& consequence) const;
  void resume();
  void reopen_results();
  void write_snapshot_if_due();
  void write_checkpoint_if_due();
  void write_checkpoint();
  /// Says which snapshots are no longer there, and throws if they went with their folder. For rank 0.
  void account_for_snapshots() const;

  Runtime& runtime_;
  std::shared_ptr<const detail::KeyValues> values_;
  Parameters parameters_{values_};
  bool is_restart_;
  Purpose purpose_;
  job::StepClock clock_{parameters_};
  job::ResultsFolder results_{parameters_, values_->deck(), is_restart_};
  Clock::time_point last_repair_ = Clock::now();
  job::StartPlan start_plan_;

  std::int64_t history_every_;
  job::History history_;
  storage::SnapshotSelection selection_{parameters_};
  storage::StepFolder snapshots_{"snapshots"};
  std::vector<std::int64_t> snapshots_written_;
  storage::CheckpointFolder checkpoints_;
  job::CheckpointSchedule schedule_{parameters_, is_restart_};
  /// Held only while the loop runs, since they refer to the simulation's own variables.
  std::vector<detail::StoredPart> parts_;
  bool can_checkpoint_ = false;
  /// The kept values that were NaN from the start.
  std::set<std::string> unset_values_;

  bool has_reached_loop_ = false;
  bool has_left_loop_ = false;
  bool step_is_open_ = true;
  /// The step after which this run took over.
  std::int64_t first_step_ = 0;
  job::PhaseTimer phases_{runtime_};
  Milestone last_shown_;
  double steps_per_second_ = 0;
};

}  // namespace rondo
