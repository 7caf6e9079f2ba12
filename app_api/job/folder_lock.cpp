#include "app_api/job/folder_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "launch/restart_variables.hpp"

namespace rondo::job {
namespace {

/// A run may have moved the folder aside since the file was opened.
bool is_still_at(const Descriptor& file, const std::filesystem::path& path) {
  struct stat opened = {};
  struct stat named = {};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

}  // namespace

void FolderLock::take(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / lock_file;
  if (held_ && is_still_at(held_, path)) return;

  // The ranks of a run that has just been killed take a moment to go, and those of a node that a retry has left behind
  // take until their agent gives up.
  const bool is_retry = std::getenv(launch::elapsed_variable) != nullptr;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(is_retry ? 120 : 1);
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file) throw InputError(fmt::format("results cannot go to {}: {}", folder.string(), std::strerror(errno)));
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) continue;
      fmt::print(stderr, "warning: nothing keeps a second run out of {}, since its file system has no locks: {}\n",
                 folder.string(), std::strerror(errno));
    }
    if (!is_still_at(file, path)) continue;
    held_ = std::move(file);
    return;
  }
  throw InputError(fmt::format("{} is in use by another run; wait for that to end, or give another output.directory",
                               folder.string()));
}

}  // namespace rondo::job
