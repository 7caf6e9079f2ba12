#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include <rondo/runtime.hpp>

#include "app_api/results/result_files.hpp"
#include "app_api/storage/file_writer.hpp"

namespace rondo::job {

enum class OutputKind { snapshot, checkpoint };

/// The snapshots and checkpoints that are on their way to the disk while the run goes on.
///
/// A file gets its name once every rank has flushed its part, and in the order in which the files were begun. So no
/// checkpoint is there without the snapshots before it, which a restart would not write again.
///
/// Each rank joins a non-blocking reduction once its part is done, and a non-blocking barrier tells it that rank 0 has
/// named the file. Ranks notice these in different steps, so none may wait for them unless all do.
class OutputQueue {
 public:
  OutputQueue(const Runtime& runtime, const Parameters& parameters, ResultFiles& files);
  OutputQueue(const OutputQueue&) = delete;
  OutputQueue& operator=(const OutputQueue&) = delete;
  /// After an error, this gives the files a few seconds to be finished, and then removes them.
  ~OutputQueue();

  /// Begins the file of a step, and returns once `fill` has copied the data. Collective.
  void add(OutputKind kind, storage::StepFolder& steps, std::int64_t step,
           const std::function<void(storage::FileWriter&)>& fill);
  /// Moves the files on without waiting. On rank 0 it throws if any rank has failed to write.
  void poll();
  /// Waits until all files have their names. Collective.
  void finish() { finish_all_but(0); }

  /// All ranks agree on the kind of the latest file.
  std::optional<OutputKind> latest_kind() const { return latest_kind_; }
  /// Returns the longest time that this rank has taken for its part of a file, or has been taking.
  double longest_seconds() const;

 private:
  struct File;

  /// A rank that waits for one that has failed never ends its step, and must still see its files to their end.
  bool poll_inside_wait() noexcept;
  void finish_all_but(std::size_t count);
  /// Returns whether the oldest file is done with, which it always is if this `waits`.
  bool retire_oldest(bool waits);
  bool advance(File& file, bool waits);
  void start_reduction(File& file);
  void start_publishing(File& file);
  static void end_publishing(File& file, bool is_awaited);

  const Runtime& runtime_;
  const Parameters& parameters_;
  ResultFiles& files_;

  std::optional<OutputKind> latest_kind_;
  bool has_had_large_file_ = false;
  bool is_retiring_ = false;
  double longest_seconds_ = 0;
  std::exception_ptr failure_;

  // The communicator and the thread come with the first file.
  std::optional<Communicator> ranks_;
  std::deque<std::unique_ptr<File>> pending_;
  std::optional<storage::WriteQueue> writes_;
};

}  // namespace rondo::job
