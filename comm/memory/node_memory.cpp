#include "comm/memory/node_memory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include "comm/shm/inbox.hpp"

namespace rondo::comm {
namespace {

std::uint64_t whole_pages(std::uint64_t bytes) {
  const std::uint64_t page = ::sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
}

}  // namespace

/// The segment at offset 0.
struct NodeMemory::Directory {
  struct Entry {
    ProcessId process;
    Segment inbox;
  };

  pid_t creator;
  std::atomic<std::uint64_t> end;
  /// Rises only after the entry that it adds is written.
  std::atomic<int> enrolled;
  EndpointUse endpoint_use;
  NodeLoad load;
  std::array<Entry, max_processes_per_node> entries;
};

void Unmap::operator()(void* address) const { ::munmap(address, bytes); }

NodeMemory::NodeMemory() : file_(checked(::memfd_create("rondo", MFD_CLOEXEC), "create the node's shared memory")) {
  const Segment first{0, whole_pages(sizeof(Directory))};
  grow_to(first.bytes);
  directory_ = map<Directory>(first);
  directory_->creator = ::getpid();
  directory_->end = first.bytes;
}

NodeMemory::NodeMemory(Descriptor file) : file_(std::move(file)), directory_(map<Directory>({0, sizeof(Directory)})) {}

NodeLoad& NodeMemory::load() { return directory_->load; }

EndpointUse& NodeMemory::endpoint_use() { return directory_->endpoint_use; }

pid_t NodeMemory::creator() const { return directory_->creator; }

Segment NodeMemory::allocate(std::size_t bytes) {
  const Segment segment{directory_->end.fetch_add(whole_pages(bytes)), whole_pages(bytes)};
  grow_to(segment.offset + segment.bytes);
  return segment;
}

void NodeMemory::release(Segment segment) noexcept {
  ::fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, segment.offset, segment.bytes);
}

void NodeMemory::add_process(ProcessId process) {
  const int position = directory_->enrolled;
  if (position == max_processes_per_node) {
    throw InputError(fmt::format("a node can run at most {} ranks in one job", max_processes_per_node));
  }
  directory_->entries[position] = {process, allocate(sizeof(Inbox))};
  directory_->enrolled = position + 1;
}

void NodeMemory::remove_process(ProcessId process) { release(directory_->entries[position_of(process)].inbox); }

Inbox* NodeMemory::find_inbox(ProcessId process) {
  if (const auto mapped = inboxes_.find(process); mapped != inboxes_.end()) return mapped->second.get();
  const int position = position_of(process);
  if (position < 0) return nullptr;
  return inboxes_.emplace(process, map<Inbox>(directory_->entries[position].inbox)).first->second.get();
}

int NodeMemory::position_of(ProcessId process) const {
  // Processes are enrolled in the order of their ids.
  const std::span enrolled(directory_->entries.data(), directory_->enrolled);
  const auto entry = std::ranges::lower_bound(enrolled, process, {}, &Directory::Entry::process);
  return entry != enrolled.end() && entry->process == process ? static_cast<int>(entry - enrolled.begin()) : -1;
}

ProcessId NodeMemory::process_at(int position) const { return directory_->entries[position].process; }

void* NodeMemory::map_bytes(Segment segment) {
  void* address = ::mmap(nullptr, segment.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), segment.offset);
  if (address == MAP_FAILED) throw_errno(fmt::format("map {} bytes of the node's shared memory", segment.bytes));
  return address;
}

void NodeMemory::grow_to(std::uint64_t bytes) {
  // Unlike ftruncate, this never shrinks the file under a process that has just grown it further.
  while (::fallocate(file_.get(), 0, bytes - 1, 1) < 0) {
    if (errno != EINTR) throw_errno(fmt::format("grow the node's shared memory to {} bytes", bytes));
  }
}

}  // namespace rondo::comm
