// What a job does with the parts that its step loop was given: snapshots, checkpoints, and resuming from one.

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "app_api/files/partial_file.hpp"
#include "app_api/job/job_state.hpp"
#include "app_api/keys/job_keys.hpp"
#include "app_api/storage/snapshot_writer.hpp"
#include "launch/rank/resumable.hpp"
#include "launch/report/failure.hpp"
#include "launch/report/quantities.hpp"

namespace rondo {
namespace {

void show_parts(std::span<const detail::StoredPart> parts, Snapshot::Writer writer) {
  Snapshot snapshot(writer);
  for (const detail::StoredPart& part : parts) part.show(snapshot);
}

}  // namespace

void Job::State::hand_parts_to(Checkpoint::Archive& archive) const {
  Checkpoint checkpoint(archive);
  for (const detail::StoredPart& part : parts_) part.keep(checkpoint);
}

void Job::State::rehearse_storing() {
  Checkpoint::Archive archive(Checkpoint::Archive::Mode::dry_run, world());
  hand_parts_to(archive);
  can_checkpoint_ = !archive.is_empty();
  unset_values_ = archive.unset_values();
  if (!can_checkpoint_) job::CheckpointSchedule::require_none(parameters_);

  if (selection_.every == 0) return;
  // NaN that the first snapshot would hold must show before earlier results are moved aside.
  const bool shows_initial_state = !is_resuming() && purpose_ != Purpose::check_stored_parts;
  show_parts(parts_, {selection_, world(), shows_initial_state ? "the run cannot start" : ""});
  selection_.require_all_offered(parameters_);
}

void Job::State::require_finite_state(const std::string& consequence) const {
  Checkpoint::Archive archive(world(), consequence, unset_values_);
  hand_parts_to(archive);
}

void Job::State::resume() {
  const Phase phase(*this, "checkpoint");
  if (!can_checkpoint_)
    throw InputError("cannot resume: this program passes nothing to job.steps() that a checkpoint could set");
  const storage::Hdf5Object file = is_root() ? checkpoints_.open(start_plan_.step) : storage::Hdf5Object();
  clock_.restore(file["clock"], world());
  Checkpoint::Archive archive(Checkpoint::Archive::Mode::restore, world(), file);
  hand_parts_to(archive);
  archive.require_all_particles_restored();
  first_step_ = step().number;
  step_is_open_ = false;

  world().barrier();
  if (purpose_ != Purpose::run) throw CheckEnded();
  if (is_root()) reopen_results();
}

void Job::State::reopen_results() {
  results_.reopen(values_->resolved_deck());
  const storage::Folder& folder = results_.folder();
  if (start_plan_.superseded_deck) {
    storage::write_file(folder, fmt::format("resolved_until_step_{}.inp", first_step_), *start_plan_.superseded_deck);
  }
  // A snapshot past the checkpoint is of a course that the run may not take again.
  snapshots_.adopt(folder);
  for (const auto& [step, name] : snapshots_.files()) {
    const bool is_replaced = selection_.every > 0 && step % selection_.every == 0 && step <= clock_.last_step();
    if (step > first_step_ && (start_plan_.superseded_deck || !is_replaced)) {
      snapshots_.folder().rename(name, name + ".superseded");
    }
  }
  checkpoints_.set_aside_damaged();
  for (const job::SavedTable& table : std::exchange(start_plan_.tables, {})) history_.restore(folder, table);
  fmt::print("Resuming from step {}, with {}\n", first_step_, checkpoints_.path_of(start_plan_.step).string());
  std::fflush(stdout);
}

void Job::State::write_snapshot_if_due() {
  if (!is_snapshot_due()) return;
  const Phase phase(*this, "snapshot");
  require_finite_state(fmt::format("no snapshot was written in step {}", step().number));
  if (!is_root()) return show_parts(parts_, {selection_, world(), step(), {}});

  repair_results();
  const storage::Folder& folder = snapshots_.open_for_writing(results_.folder());
  const std::string name = storage::file_name_of_step(step().number);
  storage::PartialFile partial(folder, name);
  storage::Hdf5Object file = storage::Hdf5Object::create(partial.stable_path(), folder.path() / name);
  show_parts(parts_, {selection_, world(), step(), file});
  file.close();
  partial.publish();
  snapshots_written_.push_back(step().number);
}

void Job::State::account_for_snapshots() const {
  const std::string path = results_.folder().path() / "snapshots";
  if (snapshots_.was_removed()) {
    throw Error(
        fmt::format("the run has finished, but {} was removed under it, with the snapshots that it had by then; its "
                    "other results are whole, and only a new run brings those back",
                    path));
  }
  // A script may take each snapshot away as it comes, and that cannot be told from its removal.
  const storage::FilesByStep there = snapshots_.files();
  const auto gone = std::ranges::count_if(snapshots_written_, [&](std::int64_t step) { return !there.contains(step); });
  if (gone == 0) return;
  fmt::print(stderr, "warning: {} no longer has {} of the {} that the run wrote\n", path, gone,
             launch::counted(std::ssize(snapshots_written_), "snapshot"));
}

void Job::State::write_checkpoint() {
  const Phase phase(*this, "checkpoint");
  require_finite_state(fmt::format("no checkpoint was written in step {}", step().number));
  const auto fill = [&](const storage::Hdf5Object& file) {
    if (file) {
      file.add<char>("deck", values_->resolved_deck());
      clock_.save(file.add_group("clock"));
      const storage::Hdf5Object tables = file.add_group("tables");
      if (clock_.is_over() && !is_due(history_every_)) tables.set(job::closing_row_attribute, std::uint32_t{1});
      history_.save(tables);
    }
    Checkpoint::Archive archive(Checkpoint::Archive::Mode::save, world(), file);
    hand_parts_to(archive);
  };
  if (is_root()) {
    repair_results();
    checkpoints_.add(results_.folder(), step().number, parameters_[job::job_keys.checkpoints_kept], fill,
                     [&](const storage::Folder& folder) { history_.extend_logs(folder); });
    launch::announce_resumable(step().number);
  } else {
    fill({});
  }
  world().barrier();
}

void Job::State::write_checkpoint_if_due() {
  using job::CheckpointReason;
  if (!can_checkpoint_) return;
  const CheckpointReason reason = schedule_.after_step(world(), step().number, clock_.is_over());
  if (reason == CheckpointReason::none) return;
  write_checkpoint();
  schedule_.note_saved();
  if (reason == CheckpointReason::routine) return;

  if (is_root()) fmt::print("Wrote the checkpoint {}\n", checkpoints_.path_of(step().number).string());
  std::fflush(stdout);
  if (reason == CheckpointReason::request || clock_.is_over()) return;
  account_for_time();
  world().barrier();
  if (reason == CheckpointReason::termination) {
    throw launch::Halt(launch::exit_status::of_signal(SIGTERM), "the job was stopped by SIGTERM");
  }
  throw launch::Halt(launch::exit_status::wall_limit,
                     fmt::format("the job stopped ahead of its wall-time limit of {}",
                                 launch::as_duration(parameters_[job::job_keys.wall_limit])));
}

}  // namespace rondo
