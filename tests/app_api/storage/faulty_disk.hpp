#pragma once

#include <cstdint>

// A program that links faulty_disk.cpp has its own pread, pwrite, fsync and renameat. They count and spoil the calls
// on snapshots and checkpoints.

namespace rondo::test {

enum class DiskFault {
  none,
  /// Writes in the background wait for a file named disk_is_back.
  stall,
  /// A flush fails, as it does over NFS.
  quota,
  /// The process gets SIGKILL ahead of a call, which for a write is half done.
  kill
};

/// The fault begins after so many calls.
void set_disk_fault(DiskFault fault, int good_calls);
std::int64_t bytes_written_to_parts();
std::int64_t bytes_read_from_steps();

}  // namespace rondo::test
