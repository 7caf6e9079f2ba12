#pragma once

#include <vector>

#include "app_api/job/stored_parts.hpp"
#include "app_api/results/output_queue.hpp"
#include "app_api/timing/step_clock.hpp"

namespace rondo::job {

/// Writes the snapshots of a run, as the deck selects them.
class SnapshotOutput {
 public:
  SnapshotOutput(const Parameters& parameters, const Communicator& world, ResultFiles& files, OutputQueue& queue)
      : parameters_(parameters), world_(world), files_(files), queue_(queue), selection_(parameters) {}

  bool is_due(const StepClock& clock) const { return selection_.every > 0 && clock.is_due(selection_.every); }

  /// Refuses a deck that selects what the parts do not offer. If `requires_finite`, it also throws for NaN in what a
  /// snapshot would hold now. It writes nothing. Collective.
  void dry_run(const StoredParts& parts, bool requires_finite);
  /// When this returns, the snapshot is in the queue. Collective.
  void write(const StoredParts& parts, const Step& step);

  /// For a run that resumes at the clock's step, rank 0 renames the later snapshots, unless the run will write them
  /// again from the same deck. It removes those that are torn.
  void set_aside_later(const StepClock& clock, bool has_deck_changed);
  /// On rank 0, this warns of snapshots that are no longer there, and throws if they went with their folder.
  void report_lost() const;

 private:
  const Parameters& parameters_;
  const Communicator& world_;
  ResultFiles& files_;
  OutputQueue& queue_;
  storage::SnapshotSelection selection_;
  std::vector<std::int64_t> steps_written_;
};

}  // namespace rondo::job
