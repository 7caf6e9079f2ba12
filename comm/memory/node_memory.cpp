#include "comm/memory/node_memory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <span>

namespace rondo::comm {
namespace {

constexpr std::uint64_t unlimited_file_bytes = (max_processes_per_node + 1) * NodeMemory::address_space_bytes;

rlim_t soft_limit(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  checked(::getrlimit(resource, &limit), "read a limit of the process");
  return limit.rlim_cur;
}

bool kernel_never_overcommits() {
  static const bool never = std::ifstream("/proc/sys/vm/overcommit_memory").get() == '2';
  return never;
}

}  // namespace

/// The segment at offset 0.
struct NodeMemory::Directory {
  struct Entry {
    ProcessId process;
    Segment segment;
  };

  pid_t creator;
  bool can_hold_regions;
  /// `allocate` has used the file up to `end`, and may use it up to `capacity`.
  std::atomic<std::uint64_t> end;
  std::uint64_t capacity;
  /// This count rises only after the entry that it adds is written.
  std::atomic<int> processes;
  EndpointUse endpoint_use;
  NodeLoad load;
  std::array<Entry, max_processes_per_node> entries;
};

void Unmap::operator()(void* address) const { ::munmap(address, bytes); }

std::uint64_t whole_pages(std::uint64_t bytes) {
  const std::uint64_t page = ::sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
}

NodeMemory::NodeMemory() : file_(checked(::memfd_create("rondo", MFD_CLOEXEC), "create the node's shared memory")) {
  const Segment first{0, whole_pages(sizeof(Directory))};
  // The file never grows again, so the limits of the ranks themselves do not matter.
  const std::uint64_t length = std::clamp<std::uint64_t>(soft_limit(RLIMIT_FSIZE), first.bytes, unlimited_file_bytes);
  checked(::ftruncate(file_.get(), length), "set the length of the node's shared memory");
  directory_ = map<Directory>(first);
  directory_->creator = ::getpid();
  directory_->can_hold_regions = length == unlimited_file_bytes && soft_limit(RLIMIT_AS) == RLIM_INFINITY;
  directory_->end = first.bytes;
  directory_->capacity = std::min(length, address_space_bytes);
}

NodeMemory::NodeMemory(Descriptor file) : file_(std::move(file)), directory_(map<Directory>({0, sizeof(Directory)})) {}

NodeLoad& NodeMemory::load() { return directory_->load; }

EndpointUse& NodeMemory::endpoint_use() { return directory_->endpoint_use; }

pid_t NodeMemory::creator() const { return directory_->creator; }

Segment NodeMemory::allocate(std::size_t bytes) {
  const Segment segment{directory_->end.fetch_add(whole_pages(bytes)), whole_pages(bytes)};
  if (segment.offset + segment.bytes <= directory_->capacity) return segment;
  throw Error(fmt::format("the node's shared memory cannot grow past {} bytes; raise ulimit -f", directory_->capacity));
}

void NodeMemory::release(Segment segment) noexcept {
  ::fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, segment.offset, segment.bytes);
}

bool NodeMemory::can_hold_regions() const { return directory_->can_hold_regions; }

Segment NodeMemory::region_segment(ProcessId owner, std::uint64_t address, std::size_t bytes) const {
  return {(position_of(owner) + 1) * address_space_bytes + address, whole_pages(bytes)};
}

bool NodeMemory::try_map_at(void* address, Segment segment) {
  constexpr int flags = MAP_SHARED | MAP_FIXED;
  return ::mmap(address, segment.bytes, PROT_READ | PROT_WRITE, flags, file_.get(), segment.offset) != MAP_FAILED;
}

bool NodeMemory::try_commit(Segment segment) {
  while (kernel_never_overcommits() && ::fallocate(file_.get(), 0, segment.offset, segment.bytes) < 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

void NodeMemory::add_process(ProcessId process) {
  const int position = directory_->processes;
  if (position == max_processes_per_node) {
    throw InputError(fmt::format("a node can run at most {} ranks in one job", max_processes_per_node));
  }
  directory_->entries[position] = {process, allocate(sizeof(ProcessSegment))};
  directory_->processes = position + 1;
}

void NodeMemory::remove_process(ProcessId process) {
  release(directory_->entries[position_of(process)].segment);
  release(region_segment(process, 0, address_space_bytes));
}

ProcessSegment* NodeMemory::segment_of(ProcessId process) {
  if (const auto mapped = segments_.find(process); mapped != segments_.end()) return mapped->second.get();
  const int position = position_of(process);
  if (position < 0) return nullptr;
  return segments_.emplace(process, map<ProcessSegment>(directory_->entries[position].segment)).first->second.get();
}

int NodeMemory::position_of(ProcessId process) const {
  const std::span sorted(directory_->entries.data(), directory_->processes);
  const auto entry = std::ranges::lower_bound(sorted, process, {}, &Directory::Entry::process);
  return entry != sorted.end() && entry->process == process ? static_cast<int>(entry - sorted.begin()) : -1;
}

ProcessId NodeMemory::process_at(int position) const { return directory_->entries[position].process; }

void* NodeMemory::map_bytes(Segment segment) {
  void* address = ::mmap(nullptr, segment.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), segment.offset);
  if (address == MAP_FAILED) throw_errno(fmt::format("map {} bytes of the node's shared memory", segment.bytes));
  return address;
}

}  // namespace rondo::comm
