#include "app_api/results/folder_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "launch/protocol/restart_variables.hpp"

namespace rondo::job {
namespace {

using namespace std::chrono_literals;

constexpr auto between_heartbeats = 1s;
/// The ranks of a run that has just been killed take a moment to go.
constexpr auto time_to_die = 1s;
/// File servers give up on a host after up to 90 s, and so do the agents that a retry has left behind.
constexpr auto time_to_clear = 120s;

/// The lock file begins with a line of this size, which holds a host's name or nothing and then blanks. The job's id
/// follows it.
using HostLine = std::array<char, 65>;
constexpr off_t job_id_offset = sizeof(HostLine);

HostLine blank_line() {
  HostLine line{};
  line.fill(' ');
  line.back() = '\n';
  return line;
}

HostLine line_of_this_host() {
  HostLine name{};
  gethostname(name.data(), name.size());
  HostLine line = blank_line();
  std::copy_n(name.begin(), strnlen(name.data(), name.size() - 1), line.begin());
  return line;
}

bool names_another_host(const Descriptor& file) {
  HostLine line = blank_line();
  return pread(file.get(), line.data(), line.size(), 0) > 0 && line != blank_line() && line != line_of_this_host();
}

/// A disk that has no room for this fails the run's next write, which reports it.
void write_host_line(const Descriptor& file, const HostLine& line) {
  if (pwrite(file.get(), line.data(), line.size(), 0) > 0) fsync(file.get());
}

/// Returns errno, or 0. Unlike flock, an fcntl lock holds across the hosts of every file system that has locks.
int try_to_lock(const Descriptor& file) {
  struct flock whole_file = {};
  whole_file.l_type = F_WRLCK;
  return fcntl(file.get(), F_OFD_SETLK, &whole_file) == 0 ? 0 : errno;
}

bool is_held_by_another(int error) { return error == EAGAIN || error == EACCES; }

std::pair<time_t, long> time_of_change(const Descriptor& file) {
  struct stat facts = {};
  fstat(file.get(), &facts);
  return {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
}

void touch_until_stopped(const std::stop_token& stop, int file) {
  // Signals are for the program's own threads.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopping;
  while (!stopping.wait_for(lock, stop, between_heartbeats, [&] { return stop.stop_requested(); })) {
    futimens(file, nullptr);
  }
}

}  // namespace

Descriptor FolderLock::wait_for_lock(const storage::Folder& folder) const {
  using Clock = std::chrono::steady_clock;
  const std::string path = folder.path();
  const bool is_retry = std::getenv(launch::elapsed_variable) != nullptr;
  const bool is_new = !folder.has(lock_file);
  const Clock::time_point start = Clock::now();
  Clock::time_point last_heartbeat = start;
  std::optional<std::pair<time_t, long>> changed;

  for (bool has_said = false;; std::this_thread::sleep_for(50ms)) {
    // Opening it anew makes a network file system look at the server's copy.
    Descriptor file = folder.open(lock_file, O_RDWR | O_CREAT);
    if (!file) throw InputError(fmt::format("results cannot go to {}: {}", path, std::strerror(errno)));
    const int error = try_to_lock(file);
    // A lock that was granted proves nothing about another host.
    const bool has_locks = is_held_by_another(error) || (error == 0 && !names_another_host(file));
    if (error == 0 && has_locks && folder.has_at(lock_file, file)) return file;

    const Clock::time_point now = Clock::now();
    const auto latest = time_of_change(file);
    if (std::exchange(changed, latest).value_or(latest) != latest) last_heartbeat = now;
    const bool is_silent = now - last_heartbeat > 3 * between_heartbeats;
    // Where there are no locks, the heartbeat is all that shows another run.
    if (!has_locks && ((is_new && !names_another_host(file)) || is_silent)) return file;

    const bool is_alive = last_heartbeat - start > time_to_die;
    const bool is_patient = is_retry || (!is_alive && (is_restart_ || !has_locks));
    if (now - start > (is_patient ? time_to_clear : time_to_die)) break;
    if (is_silent && !std::exchange(has_said, true)) {
      fmt::print(stderr, "The lock on {} may be that of a host that has died; waiting up to {} s for it to clear\n",
                 path, time_to_clear.count());
    }
  }
  throw InputError(
      fmt::format("{} is in use by another run; wait for that to end, or give another output.directory", path));
}

void FolderLock::hold(Descriptor file) {
  release();
  held_ = std::move(file);
  write_host_line(held_, line_of_this_host());
  heartbeat_ = std::jthread(touch_until_stopped, held_.get());
}

void FolderLock::release() {
  heartbeat_ = {};
  if (held_ && !names_another_host(held_)) write_host_line(held_, blank_line());
  held_ = {};
}

void FolderLock::take(const storage::Folder& folder) {
  if (!held_ || !folder.has_at(lock_file, held_)) hold(wait_for_lock(folder));
}

void FolderLock::require_free(const storage::Folder& folder) const {
  if (folder.has(lock_file)) wait_for_lock(folder);
}

void FolderLock::repair(const storage::Folder& folder) {
  if (folder.has_at(lock_file, held_)) {
    // Two hosts that do not share their locks may have taken the folder at the same moment.
    if (!names_another_host(folder.open(lock_file, O_RDONLY))) return;
    throw Error(fmt::format("the run has lost its results folder {}: a run on another host has taken its {}",
                            folder.path().string(), lock_file));
  }
  Descriptor file = folder.open(lock_file, O_RDWR | O_CREAT | O_EXCL);
  if (!file && errno != EEXIST) {
    const bool is_gone = errno == ENOENT || errno == ESTALE;
    const std::string reason = is_gone ? "it has been removed" : std::strerror(errno);
    throw Error(fmt::format("the run has lost its results folder {}: {}", folder.path().string(), reason));
  }
  if (!file || is_held_by_another(try_to_lock(file))) {
    throw Error(fmt::format("the run has lost its results folder {}: its {} was replaced, as another run would do",
                            folder.path().string(), lock_file));
  }
  hold(std::move(file));
  set_job_id(folder, job_id_);
}

void FolderLock::set_job_id(const storage::Folder& folder, std::string id) {
  job_id_ = std::move(id);
  const std::string what = folder.describe("write", lock_file);
  if (storage::size_of(held_, what) > job_id_offset) checked(ftruncate(held_.get(), job_id_offset), what);
  if (job_id_.empty()) return;
  checked(pwrite(held_.get(), job_id_.data(), job_id_.size(), job_id_offset), what);
  storage::flush_to_disk(held_, what);
}

std::string FolderLock::job_id_in(const storage::Folder& folder) {
  const std::string text = folder.has(lock_file) ? folder.read(lock_file) : "";
  return std::ssize(text) > job_id_offset ? text.substr(job_id_offset) : "";
}

}  // namespace rondo::job
