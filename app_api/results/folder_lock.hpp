#pragma once

#include <string>
#include <thread>

#include "app_api/files/folder.hpp"

namespace rondo::job {

inline constexpr std::string_view lock_file = ".lock";

/// Keeps other runs, on any host, out of a folder. The kernel lets go of the lock when the process ends, but a file
/// server takes a while to do so for a host that has died. The holder touches the file every second, so that a run
/// that waits for the lock can tell the two apart.
///
/// Some file systems keep their locks on each host. So the file names the holder's host until that lets go, and a run
/// on another host goes ahead only once nothing touches it.
class FolderLock {
 public:
  /// A restart waits for the lock of a dead host to clear. A retry does so in any case.
  explicit FolderLock(bool is_restart) : is_restart_(is_restart) {}
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { release(); }

  /// Locks this folder, and lets go of any other. Throws an `InputError` if a live run has this one.
  void take(const storage::Folder& folder);
  /// Throws as `take` would, and changes nothing.
  void require_free(const storage::Folder& folder) const;
  /// Makes the lock file again if it was removed. Throws if that cannot be done, or another run has done it.
  void repair(const storage::Folder& folder);

  /// The lock file holds an id, by which a retry knows its own job's folder.
  void set_job_id(const storage::Folder& folder, std::string id);
  static std::string job_id_in(const storage::Folder& folder);

 private:
  Descriptor wait_for_lock(const storage::Folder& folder) const;
  void hold(Descriptor file);
  void release();

  bool is_restart_;
  std::string job_id_;
  Descriptor held_;
  std::jthread heartbeat_;
};

}  // namespace rondo::job
