#include "app_api/storage/file_reader.hpp"

#include <fcntl.h>

#include <algorithm>

#include "app_api/files/crc.hpp"
#include "app_api/files/shared_file.hpp"
#include "app_api/redistribute/broadcast_text.hpp"

namespace rondo::storage {

FileReader::FileReader(const Communicator& world, const Folder* folder, std::string_view name)
    : world_(world), relay_(world, find(folder, name)) {}

bool FileReader::find(const Folder* folder, std::string_view name) {
  const std::string path = job::broadcast_text(world_, folder != nullptr ? (folder->path() / name).string() : "");
  what_ = "read " + path;
  file_ = folder != nullptr ? folder->open(name, O_RDONLY) : Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (folder != nullptr) checked(file_.get(), what_);
  const std::string identity = identity_of(file_);
  const bool is_same = job::broadcast_text(world_, identity) == identity && !identity.empty();
  return folder != nullptr || is_same;
}

void FileReader::read_bytes(off_t offset, std::span<char> bytes) const {
  if (!relay_.parent) return read_at(file_, offset, bytes, what_);
  if (bytes.empty()) return;
  const ByteRange range{offset, std::ssize(bytes)};
  relay_.ranks->send(range, *relay_.parent);
  relay_.ranks->receive(bytes, *relay_.parent);
}

void FileReader::relay() const {
  std::string bytes;
  ByteRange range;
  for (const int child : relay_.children) {
    for (relay_.ranks->receive(range, child); range.count > 0; relay_.ranks->receive(range, child)) {
      bytes.resize(range.count);
      read_bytes(range.offset, bytes);
      relay_.ranks->send(bytes, child);
    }
  }
  if (relay_.parent) relay_.ranks->send(range = {}, *relay_.parent);
}

std::uint32_t FileReader::crc_from(off_t first) const {
  PartialCrc crc;
  if (!relay_.parent) {
    const off_t size = size_of(file_, what_);
    const off_t share = (size - first) / relay_.holders + 1;
    off_t offset = first + share * relay_.holders_before;
    const off_t end = std::min(size, offset + share);
    for (std::string bytes; offset < end; offset += std::ssize(bytes)) {
      bytes.resize(std::min<off_t>(end - offset, 1 << 20));
      read_at(file_, offset, bytes, what_);
      crc = crc + PartialCrc(offset, bytes);
    }
  }
  return world_.allreduce(crc).value_from(first);
}

void with_help_for_crcs(const Communicator& world, const std::function<void(const CrcOfFile&)>& choose) {
  const auto announce = [&](bool has_more) {
    world.broadcast(has_more);
    return has_more;
  };
  if (world.rank() == 0) {
    choose([&](const Folder& folder, std::string_view name) {
      announce(true);
      return FileReader(world, &folder, name).crc_from(first_checked_byte);
    });
  }
  while (announce(false)) FileReader(world, nullptr, "").crc_from(first_checked_byte);
}

}  // namespace rondo::storage
