#pragma once

#include <set>
#include <string>
#include <vector>

#include <rondo/stored.hpp>

#include "app_api/storage/checkpoint_archive.hpp"
#include "app_api/storage/snapshot_writer.hpp"

namespace rondo::job {

/// The arguments of `Job::steps`, which are the state that one step hands to the next. All calls that visit them are
/// collective.
class StoredParts {
 public:
  explicit StoredParts(const Communicator& world) : world_(world) {}

  /// Takes the parts, and makes a dry run of a checkpoint to find the program's mistakes early.
  void hold(std::vector<detail::StoredPart> parts);
  /// The parts refer to the simulation's own variables, so they must be let go when the loop ends.
  void release() { parts_.clear(); }

  /// Whether any of the parts goes into a checkpoint.
  bool can_checkpoint() const { return can_checkpoint_; }
  /// Throws if what a checkpoint would keep holds NaN. `consequence` says what the run then leaves undone.
  void require_finite(const std::string& consequence) const;

  void save(storage::FileWriter& writer) const;
  /// `file` is the same as the reader's, and is empty on every rank but 0.
  void restore(const storage::FileReader& reader, const storage::Hdf5Object& file) const;
  void show(Snapshot::Writer writer) const;

 private:
  void pass_to(Checkpoint::Archive& archive) const;

  const Communicator& world_;
  std::vector<detail::StoredPart> parts_;
  bool can_checkpoint_ = false;
  /// These values were NaN from the start, which is how a program marks what it does not know yet.
  std::set<std::string> unset_values_;
};

}  // namespace rondo::job
