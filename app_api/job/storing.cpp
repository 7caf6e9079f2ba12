// What a job does with the parts that its step loop was given: snapshots, checkpoints, and resuming from one.

#include <fmt/format.h>

#include <csignal>
#include <cstdio>

#include "app_api/job/job_keys.hpp"
#include "app_api/job/job_state.hpp"
#include "app_api/storage/draft.hpp"
#include "app_api/storage/snapshot_writer.hpp"
#include "launch/failure.hpp"
#include "launch/figures.hpp"
#include "launch/rank/resumable.hpp"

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
  Checkpoint::Archive archive(Checkpoint::Archive::Mode::rehearse, world());
  hand_parts_to(archive);
  can_checkpoint_ = !archive.is_empty();
  if (!can_checkpoint_) job::CheckpointSchedule::require_none(parameters_);

  if (selection_.every == 0) return;
  show_parts(parts_, {selection_, world()});
  selection_.require_all_offered(parameters_);
}

void Job::State::resume() {
  const Phase phase(*this, "checkpoint");
  if (!can_checkpoint_)
    throw InputError("cannot resume: this program passes nothing to job.steps() that a checkpoint could set");
  const storage::Node file = is_root() ? storage::Node::open(beginning_.checkpoint) : storage::Node();
  timeline_.restore(file["clock"], world());
  Checkpoint::Archive archive(Checkpoint::Archive::Mode::restore, world(), file);
  hand_parts_to(archive);
  first_step_ = step().number;
  step_is_open_ = false;

  world().barrier();
  if (!is_root()) return;
  if (beginning_.superseded_deck) {
    storage::write_file(results_.path() / fmt::format("resolved_until_step_{}.inp", first_step_),
                        *beginning_.superseded_deck);
    for (const auto& [step, snapshot] : storage::files_of_steps(results_.path() / "snapshots")) {
      if (step > first_step_) std::filesystem::rename(snapshot, snapshot.string() + ".superseded");
    }
  }
  results_.reopen(values_->resolved_deck());
  checkpoints_.set_aside_damaged();
  records_.restore(file["tables"]);
  fmt::print("Resuming from step {}, with {}\n", first_step_, beginning_.checkpoint.string());
  std::fflush(stdout);
}

void Job::State::write_snapshot_if_due() {
  if (selection_.every == 0 || !is_due(selection_.every)) return;
  const Phase phase(*this, "snapshot");
  if (!is_root()) return show_parts(parts_, {selection_, world(), step(), {}});

  const std::filesystem::path path = results_.path() / "snapshots" / storage::file_name_of_step(step().number);
  storage::Draft draft(path);
  storage::Node file = storage::Node::create(draft.path(), path);
  show_parts(parts_, {selection_, world(), step(), file});
  file.close();
  draft.publish();
}

void Job::State::write_checkpoint() {
  const Phase phase(*this, "checkpoint");
  const auto fill = [&](const storage::Node& file) {
    if (file) {
      file.add<char>("deck", values_->resolved_deck());
      timeline_.save(file.add_group("clock"));
      records_.save(file.add_group("tables"));
    }
    Checkpoint::Archive archive(Checkpoint::Archive::Mode::save, world(), file);
    hand_parts_to(archive);
  };
  is_root() ? checkpoints_.add(step().number, parameters_[job::job_keys.checkpoints_kept], fill) : fill({});
  if (is_root()) launch::announce_resumable(step().number);
  world().barrier();
}

void Job::State::write_checkpoint_if_due() {
  using job::Occasion;
  if (!can_checkpoint_) return;
  const Occasion occasion = schedule_.after_step(world(), step().number, timeline_.is_over());
  if (occasion == Occasion::none) return;
  write_checkpoint();
  schedule_.note_saved();
  if (occasion == Occasion::routine) return;

  if (is_root()) fmt::print("Wrote the checkpoint {}\n", checkpoints_.file_of(step().number).string());
  std::fflush(stdout);
  if (occasion == Occasion::request || timeline_.is_over()) return;
  account_for_time();
  world().barrier();
  if (occasion == Occasion::termination) {
    throw launch::Halt(launch::exit_status::of_signal(SIGTERM), "the job was stopped by SIGTERM");
  }
  throw launch::Halt(launch::exit_status::wall_limit,
                     fmt::format("the job stopped ahead of its wall-time limit of {}",
                                 launch::as_duration(parameters_[job::job_keys.wall_limit])));
}

}  // namespace rondo
