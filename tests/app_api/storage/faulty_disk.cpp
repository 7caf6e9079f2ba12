// With this, glibc would define a pread of its own.
#undef _FORTIFY_SOURCE

#include "tests/app_api/storage/faulty_disk.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>

namespace rondo::test {
namespace {

std::atomic<DiskFault> disk_fault = DiskFault::none;
std::atomic<int> good_calls_left = 0;
std::atomic<std::int64_t> bytes_in_parts = 0;
std::atomic<std::int64_t> bytes_from_steps = 0;

bool is_name_of_part(std::string_view name) { return name.ends_with(".h5.part"); }

std::string path_of(int file) {
  std::error_code closed;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), closed);
}

bool is_part(int file) { return is_name_of_part(path_of(file)); }

DiskFault fault_of_next_call() { return good_calls_left-- > 0 ? DiskFault::none : disk_fault.load(); }

}  // namespace

void set_disk_fault(DiskFault fault, int good_calls) {
  disk_fault = fault;
  good_calls_left = good_calls;
}

std::int64_t bytes_written_to_parts() { return bytes_in_parts; }
std::int64_t bytes_read_from_steps() { return bytes_from_steps; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

extern "C" ssize_t pread(int file, void* bytes, size_t count, off_t offset) {
  const bool is_of_step = path_of(file).find("/step_") != std::string::npos;
  const ssize_t got = syscall(SYS_pread64, file, bytes, count, offset);
  if (is_of_step && got > 0) bytes_from_steps += got;
  return got;
}

extern "C" ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  if (!is_part(file)) return syscall(SYS_pwrite64, file, bytes, count, offset);
  const DiskFault fault = fault_of_next_call();
  while (fault == DiskFault::stall && syscall(SYS_gettid) != getpid() && access("disk_is_back", F_OK) != 0)
    usleep(5000);
  const ssize_t written = syscall(SYS_pwrite64, file, bytes, fault == DiskFault::kill ? count / 2 : count, offset);
  if (fault == DiskFault::kill) kill(getpid(), SIGKILL);
  if (written > 0) bytes_in_parts += written;
  return written;
}

extern "C" int fsync(int file) {
  const DiskFault fault = is_part(file) ? fault_of_next_call() : DiskFault::none;
  if (fault == DiskFault::kill) kill(getpid(), SIGKILL);
  if (fault != DiskFault::quota) return static_cast<int>(syscall(SYS_fsync, file));
  errno = EDQUOT;
  return -1;
}

extern "C" int renameat(int from_folder, const char* from, int to_folder, const char* to) noexcept {
  if (is_name_of_part(from) && fault_of_next_call() == DiskFault::kill) kill(getpid(), SIGKILL);
  return static_cast<int>(syscall(SYS_renameat2, from_folder, from, to_folder, to, 0));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace rondo::test
