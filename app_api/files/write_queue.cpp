#include "app_api/files/write_queue.hpp"

#include <csignal>

#include "app_api/files/shared_file.hpp"

namespace rondo::storage {

std::future<WriteQueue::Outcome> WriteQueue::begin_file(Descriptor file, bool needs_crc) {
  current_ = std::make_shared<File>();
  current_->descriptor = std::move(file);
  current_->needs_crc = needs_crc;
  return current_->promise.get_future();
}

void WriteQueue::write(off_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return bytes_ == 0 || bytes_ + bytes.size() <= most_bytes_; });
  }
  push({current_, offset, std::string(bytes)});
}

void WriteQueue::end_file() { push({std::move(current_), 0, ""}); }

void WriteQueue::push(Task task) {
  const std::scoped_lock lock(mutex_);
  bytes_ += task.bytes.size();
  tasks_.push_back(std::move(task));
  changed_.notify_all();
}

void WriteQueue::work(const std::stop_token& stop) {
  // Signals are for the program's own threads.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !tasks_.empty(); }) && !stop.stop_requested()) {
    const Task& task = tasks_.front();
    lock.unlock();
    carry_out(task);
    lock.lock();
    bytes_ -= task.bytes.size();
    tasks_.pop_front();
    changed_.notify_all();
  }
}

void WriteQueue::carry_out(const Task& task) {
  File& file = *task.file;
  Outcome& outcome = file.outcome;
  if (task.bytes.empty()) {
    if (file.descriptor && outcome.error == 0) outcome.error = flush_and_close(std::move(file.descriptor));
    file.descriptor = {};
    outcome.end = std::chrono::steady_clock::now();
    file.promise.set_value(outcome);
  } else if (outcome.error == 0) {
    if (file.needs_crc) outcome.crc = outcome.crc + PartialCrc(task.offset, task.bytes);
    outcome.error = write_at(file.descriptor, task.offset, task.bytes);
  }
}

}  // namespace rondo::storage
