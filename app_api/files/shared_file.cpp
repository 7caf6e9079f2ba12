#include "app_api/files/shared_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace rondo::storage {

Descriptor open_shared(const std::filesystem::path& path) {
  // Linux's NFS client extends a write to the whole of its page, with stale bytes or zeros, unless it is synchronous.
  struct statfs system = {};
  if (statfs(path.c_str(), &system) != 0) return {};
  return Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC | (system.f_type == NFS_SUPER_MAGIC ? O_DSYNC : 0)));
}

bool allows_writers_on_several_hosts(const Descriptor& file) {
  // The headers of Linux 4.18 lack these three.
  constexpr std::uint32_t fuse = 0x65735546;
  constexpr std::uint32_t cifs = 0xff534d42;
  constexpr std::uint32_t smb2 = 0xfe534d42;
  constexpr std::array<std::uint32_t, 6> unsafe{fuse, cifs, smb2, V9FS_MAGIC, AFS_SUPER_MAGIC, AFS_FS_MAGIC};
  struct statfs system = {};
  return fstatfs(file.get(), &system) == 0 &&
         std::ranges::count(unsafe, static_cast<std::uint32_t>(system.f_type)) == 0;
}

int write_at(const Descriptor& file, off_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(file.get(), bytes.data(), bytes.size(), offset));
    if (count < 0) return errno;
    bytes.remove_prefix(count);
    offset += count;
  }
  return 0;
}

int flush_and_close(Descriptor file) {
  if (fsync(file.get()) != 0 && errno != EINVAL) return errno;
  // An NFS client cannot always tell others' changes from its own, and would then serve a restart from stale pages.
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  return close(file.release()) == 0 ? 0 : errno;
}

void read_at(const Descriptor& file, off_t offset, std::span<char> buffer, std::string_view what) {
  while (!buffer.empty()) {
    const ssize_t count = checked(TEMP_FAILURE_RETRY(pread(file.get(), buffer.data(), buffer.size(), offset)), what);
    if (count == 0) throw Error(fmt::format("cannot {}: it has been cut short at byte {}", what, offset));
    buffer = buffer.subspan(count);
    offset += count;
  }
}

std::string identity_of(const Descriptor& file) {
  struct stat facts = {};
  std::array<char, 128> start{};
  if (fstat(file.get(), &facts) != 0 || pread(file.get(), start.data(), start.size(), 0) < 0) return "";
  // The number of the device differs from host to host.
  return fmt::format("{} {} {} {}", facts.st_ino, facts.st_size, facts.st_mtime,
                     std::string_view(start.data(), start.size()));
}

}  // namespace rondo::storage
