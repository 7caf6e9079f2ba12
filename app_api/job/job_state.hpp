#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include <rondo/job.hpp>

#include "app_api/job/checkpoint_schedule.hpp"
#include "app_api/job/phase_clock.hpp"
#include "app_api/job/records.hpp"
#include "app_api/job/restart.hpp"
#include "app_api/job/timeline.hpp"
#include "app_api/storage/archive.hpp"
#include "app_api/storage/selection.hpp"

namespace rondo {

/// The clock and the results behind a Job. Rank 0 alone touches files and the terminal.
///
/// A step is open from its start until its row is written. Earlier results stay as they are until the set-up has ended
/// on every rank, so whatever that refuses costs the user nothing.
class Job::State {
 public:
  State(Runtime& runtime, std::shared_ptr<const detail::Values> values, const job::Timeline& timeline,
        job::ResultsFolder results, bool is_restart);

  /// Claims the results folder, and finds out where the run begins. Returns false if it has finished already.
  bool prepare(std::span<const AnyKey> keys);
  /// Closes the step that the simulation left open, if any, and prints the summary.
  void finish();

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
  Step step() const { return timeline_.step(); }
  bool is_resuming() const { return beginning_.kind == job::Beginning::Kind::resumed && step().number == 0; }
  bool is_due(std::int64_t every) const { return step().number % every == 0 || timeline_.at_end_time(); }
  bool recording() const { return step_is_open_ && !is_resuming() && is_due(history_every_); }
  void check_recordable(std::string_view name, double value) const;

  void begin_loop(std::vector<detail::StoredPart> parts);
  /// Closes the open step, and opens the next if there is one.
  void advance();
  void end_loop();
  void open_next_step();
  void close_step();
  void show_progress();
  /// Writes phases.csv. Collective.
  std::vector<job::PhaseTime> account_for_time();

  // In storing.cpp, and all collective.
  void rehearse_storing();
  void hand_parts_to(Checkpoint::Archive& archive) const;
  void resume();
  void write_snapshot_if_due();
  void write_checkpoint_if_due();
  void write_checkpoint();

  Runtime& runtime_;
  std::shared_ptr<const detail::Values> values_;
  Parameters parameters_{values_};
  job::Timeline timeline_;
  job::ResultsFolder results_;
  bool is_restart_;
  job::Beginning beginning_;

  std::int64_t history_every_;
  job::Records records_{results_.path()};
  storage::Selection selection_{parameters_};
  storage::Shelf checkpoints_{results_.path()};
  job::CheckpointSchedule schedule_{parameters_, is_restart_};
  /// Held only while the loop runs, since they refer to the simulation's own variables.
  std::vector<detail::StoredPart> parts_;
  bool can_checkpoint_ = false;

  bool step_is_open_ = true;
  /// The step after which this run took over.
  std::int64_t first_step_ = 0;
  job::PhaseClock phases_{runtime_};
  Milestone last_shown_;
  double steps_per_second_ = 0;
};

}  // namespace rondo
