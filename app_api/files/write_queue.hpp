#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "app_api/files/crc.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::storage {

/// A thread that writes one rank's parts of files, in the order in which they are given. It never communicates.
class WriteQueue {
 public:
  struct Outcome {
    PartialCrc crc;
    /// This is the errno of the first call that failed. Nothing is written to the file after that.
    int error = 0;
    std::chrono::steady_clock::time_point end;
  };

  explicit WriteQueue(std::size_t most_bytes) : most_bytes_(most_bytes) {}
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  /// Drops what has not been written.
  ~WriteQueue() = default;

  /// The following writes go to this file. The outcome is ready once they are flushed, after `end_file`.
  std::future<Outcome> begin_file(Descriptor file, bool needs_crc);
  /// Copies the bytes. It first waits until they fit into `most_bytes`, or the queue is empty.
  void write(off_t offset, std::string_view bytes);
  void end_file();

 private:
  struct File {
    Descriptor descriptor;
    bool needs_crc = false;
    Outcome outcome;
    std::promise<Outcome> promise;
  };

  /// A task with no bytes ends its file.
  struct Task {
    std::shared_ptr<File> file;
    off_t offset = 0;
    std::string bytes;
  };

  void push(Task task);
  void work(const std::stop_token& stop);
  static void carry_out(const Task& task);

  std::size_t most_bytes_;
  std::shared_ptr<File> current_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// The first task stays here while it is carried out.
  std::deque<Task> tasks_;
  std::size_t bytes_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { work(stop); }};
};

}  // namespace rondo::storage
