#include "app_api/job/snapshot_output.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app_api/files/partial_file.hpp"
#include "launch/report/quantities.hpp"

namespace rondo::job {

void SnapshotOutput::dry_run(const StoredParts& parts, bool requires_finite) {
  if (selection_.every == 0) return;
  parts.show({selection_, world_, requires_finite ? "the run cannot start" : ""});
  selection_.require_all_offered(parameters_);
}

void SnapshotOutput::write(const StoredParts& parts, const Step& step) {
  parts.require_finite(fmt::format("no snapshot was written in step {}", step.number));
  queue_.add(OutputKind::snapshot, step.number,
             [&](storage::FileWriter& writer) { parts.show({selection_, world_, step, writer}); });
  steps_written_.push_back(step.number);
}

void SnapshotOutput::set_aside_later(const StepClock& clock, bool has_deck_changed) {
  files_.snapshots.adopt(files_.folder());
  for (const auto& [step, name] : files_.snapshots.files(storage::partial_extension)) {
    files_.snapshots.folder().remove(name);
  }
  for (const auto& [step, name] : files_.snapshots.files()) {
    const bool is_replaced = selection_.every > 0 && step % selection_.every == 0 && step <= clock.last_step();
    if (step > clock.step().number && (has_deck_changed || !is_replaced)) {
      files_.snapshots.folder().rename(name, name + ".superseded");
    }
  }
}

void SnapshotOutput::report_lost() const {
  const std::string path = files_.folder().path() / "snapshots";
  if (files_.snapshots.was_removed()) {
    throw Error(
        fmt::format("the run has finished, but {} was removed under it, with the snapshots that it had by then; its "
                    "other results are whole, and only a new run brings those back",
                    path));
  }
  // A script may take each snapshot away as it comes, and that cannot be told from its removal.
  const storage::FilesByStep there = files_.snapshots.files();
  const auto gone = std::ranges::count_if(steps_written_, [&](std::int64_t step) { return !there.contains(step); });
  if (gone == 0) return;
  fmt::print(stderr, "warning: {} no longer has {} of the {} that the run wrote\n", path, gone,
             launch::counted(std::ssize(steps_written_), "snapshot"));
}

}  // namespace rondo::job
