#include "app_api/storage/file_writer.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <random>

#include <rondo/detail/region.hpp>

#include "app_api/files/checksum.hpp"
#include "app_api/files/shared_file.hpp"
#include "app_api/redistribute/broadcast_text.hpp"

namespace rondo::storage {
namespace {

constexpr std::size_t token_bytes = first_checked_byte;
constexpr std::string_view laying_out = "lay out an HDF5 file in memory";

std::string random_token() {
  std::random_device random;
  std::string token;
  while (token.size() < token_bytes) token += fmt::format("{:08x}", random());
  return token;
}

bool begins_with(const Descriptor& file, std::string_view token) {
  std::string found(token.size(), '\0');
  return pread(file.get(), found.data(), found.size(), 0) > 0 && found == token;
}

}  // namespace

void write_start_of(const PartialFile& file, std::string_view bytes) {
  Descriptor opened = open_shared(file.stable_path());
  checked(opened.get(), file.what());
  // The close lets other hosts see the bytes.
  errno = write_at(opened, 0, bytes);
  if (errno != 0) throw_errno(file.what());
  checked(::close(opened.release()), file.what());
}

FileWriter::FileWriter(const Communicator& world, WriteQueue& queue, const PartialFile* file, bool is_checkpoint)
    : world_(world),
      queue_(queue),
      relay_(world, find(file, is_checkpoint)),
      base_(is_checkpoint ? preamble_bytes : 0) {
  if (file == nullptr) return;
  layout_ = Descriptor(checked(memfd_create("layout", MFD_CLOEXEC), laying_out));
  root_ = Hdf5Object::create(layout_, "cannot " + file->what());
  if (is_checkpoint) queue_.write(first_checked_byte, preamble_end());
}

bool FileWriter::find(const PartialFile* file, bool needs_crc) {
  std::string notice;
  if (file != nullptr) {
    notice = random_token();
    write_start_of(*file, notice);
    notice += file->path().string();
  }
  notice = job::broadcast_text(world_, notice);
  path_ = notice.substr(token_bytes);

  // A lookup that an NFS client has cached may hide the file. That costs only speed, and the next file is tried anew.
  Descriptor found = open_shared(file != nullptr ? file->stable_path() : path_);
  if (file != nullptr) {
    checked(found.get(), file->what());
  } else if (!begins_with(found, notice.substr(0, token_bytes)) ||
             !(comm::shares_memory(world_, 0) || allows_writers_on_several_hosts(found))) {
    found = {};
  }
  const bool has_file = static_cast<bool>(found);
  outcome_ = queue_.begin_file(std::move(found), needs_crc);
  return has_file;
}

std::vector<off_t> FileWriter::offsets_of(std::span<const Hdf5Object> placeholders) {
  std::vector<ByteRange> ranges;
  for (const Hdf5Object& dataset : placeholders) ranges.push_back({dataset.first_byte(), dataset.stored_bytes()});
  world_.broadcast(ranges);
  std::vector<off_t> offsets;
  for (const ByteRange& range : ranges) {
    if (root_ && range.count > 0) holes_.push_back(range);
    bytes_of_arrays_ += range.count;
    offsets.push_back(base_ + range.offset);
  }
  return offsets;
}

void FileWriter::write_bytes(off_t offset, std::string_view bytes) {
  if (!relay_.parent) return queue_.write(offset, bytes);
  if (bytes.empty()) return;
  const ByteRange range{offset, std::ssize(bytes)};
  relay_.ranks->send(range, *relay_.parent);
  relay_.ranks->send(bytes, *relay_.parent);
}

void FileWriter::relay() {
  std::string bytes;
  ByteRange range;
  for (const int child : relay_.children) {
    for (relay_.ranks->receive(range, child); range.count > 0; relay_.ranks->receive(range, child)) {
      bytes.resize(range.count);
      relay_.ranks->receive(bytes, child);
      write_bytes(range.offset, bytes);
    }
  }
  if (relay_.parent) relay_.ranks->send(range = {}, *relay_.parent);
}

void FileWriter::copy_from_layout(off_t from, off_t to) {
  for (std::string bytes; from < to; from += std::ssize(bytes)) {
    bytes.resize(std::min<off_t>(to - from, 1 << 20));
    read_at(layout_, from, bytes, laying_out);
    queue_.write(base_ + from, bytes);
  }
}

std::future<WriteQueue::Outcome> FileWriter::close() {
  if (root_) {
    root_.close();
    std::ranges::sort(holes_, {}, &ByteRange::offset);
    off_t next = 0;
    for (const ByteRange& hole : holes_) copy_from_layout(std::exchange(next, hole.offset + hole.count), hole.offset);
    copy_from_layout(next, size_of(layout_, laying_out));
  }
  queue_.end_file();
  return std::move(outcome_);
}

}  // namespace rondo::storage
