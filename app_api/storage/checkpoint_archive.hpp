#pragma once

#include <set>
#include <string>

#include <rondo/checkpoint.hpp>

#include "app_api/files/hdf5.hpp"
#include "app_api/particles/particle_store.hpp"
#include "app_api/storage/file_reader.hpp"
#include "app_api/storage/file_writer.hpp"

namespace rondo {

/// The part of a checkpoint that holds what the program keeps. docs/checkpoints.md gives its layout.
class Checkpoint::Archive {
 public:
  enum class Mode {
    /// Touches no file and no value. It finds the program's mistakes before hours of work depend on it.
    dry_run,
    /// Touches no file and no value, and throws if the state holds NaN.
    require_finite,
    save,
    restore
  };

  static Archive& of(Checkpoint& checkpoint) { return checkpoint.archive_; }

  /// For `Mode::dry_run`.
  explicit Archive(Communicator world) : mode_(Mode::dry_run), world_(std::move(world)) {}
  /// For `Mode::save`.
  Archive(Communicator world, storage::FileWriter& writer);
  /// For `Mode::restore`. `file` is the same as the reader's, on rank 0.
  Archive(Communicator world, const storage::FileReader& reader, storage::Hdf5Object file);
  /// For `Mode::require_finite`. `consequence` goes into the error, and the values in `unset` may be NaN.
  Archive(Communicator world, std::string consequence, std::set<std::string> unset);

  bool is_empty() const { return names_.empty(); }
  /// The values that a dry run has found to be NaN. A program may mark with that what it does not know yet.
  const std::set<std::string>& unset_values() const { return unset_; }
  /// Refuses a file with particles that the program has not restored, and so would drop.
  void require_all_particles_restored() const;

  template <class Real>
  void keep_field(const std::string& name, const Grid& grid, const detail::PatchOf<Real>& patch);
  void keep_particles(detail::ParticleStore& store);

 private:
  friend Checkpoint;

  void keep_text(const std::string& name, std::string& text);
  /// Notes the name, and returns the group that has it or is to have it.
  storage::Hdf5Object enter(const std::string& group, const std::string& name);

  Mode mode_;
  Communicator world_;
  storage::Hdf5Object file_;
  storage::FileWriter* writer_ = nullptr;
  const storage::FileReader* reader_ = nullptr;
  std::set<std::pair<std::string, std::string>> names_;
  std::string consequence_;
  std::set<std::string> unset_;
};

}  // namespace rondo
