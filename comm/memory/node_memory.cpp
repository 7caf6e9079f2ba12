#include "comm/memory/node_memory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <span>

#include "topology/machine/machine.hpp"

namespace rondo::comm {
namespace {

constexpr std::uint64_t unlimited_file_bytes = (max_processes_per_node + 1) * NodeMemory::address_space_bytes;

std::uint64_t whole_pages(std::uint64_t bytes) {
  const std::uint64_t page = ::sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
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
    std::atomic<bool> has_ended;
  };

  /// An agent that adopts ranks reads their directory before it learns their version. Change this with the layout.
  static constexpr std::uint32_t current_format = 0x524e'0002;

  std::uint32_t format;
  pid_t creator;
  /// `allocate` has used the file up to `end`, and may use it up to `capacity`.
  std::atomic<std::uint64_t> end;
  std::uint64_t capacity;
  bool can_hold_regions;
  /// This count rises only after the entry that it adds is written.
  std::atomic<int> processes;
  EndpointUse endpoint_use;
  NodeLoad load;
  std::array<Entry, max_processes_per_node> entries;
};

void Unmap::operator()(void* address) const { ::munmap(address, bytes); }

Mapping<std::byte> try_map_private(std::size_t bytes, int protection) {
  constexpr std::size_t huge_page_bytes = 2 << 20;
  bytes = whole_pages(std::min(bytes, NodeMemory::address_space_bytes));
  const std::size_t slack = bytes >= huge_page_bytes ? huge_page_bytes : 0;
  void* start = ::mmap(nullptr, bytes + slack, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  if (slack == 0) return {static_cast<std::byte*>(start), Unmap{bytes}};
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % huge_page_bytes;
  std::byte* aligned = static_cast<std::byte*>(start) + skipped;
  if (skipped > 0) ::munmap(start, skipped);
  ::munmap(aligned + bytes, slack - skipped);
  return {aligned, Unmap{bytes}};
}

void throw_mapping_failure(std::string_view what) {
  if (errno != ENOMEM && errno != ENOSPC) throw_errno(what);
  std::ifstream maps("/proc/self/maps");
  const std::int64_t mappings = std::count(std::istreambuf_iterator(maps), {}, '\n');
  std::int64_t most = 0;
  const bool has_too_many = std::ifstream("/proc/sys/vm/max_map_count") >> most && mappings + 16 > most;
  throw Error(fmt::format("cannot {} on {}: {}", what, topology::host_name(),
                          has_too_many ? fmt::format("the process has {} mappings; raise vm.max_map_count", mappings)
                                       : "out of memory, or of address space (ulimit -v)"));
}

NodeMemory::NodeMemory() : file_(checked(::memfd_create("rondo", MFD_CLOEXEC), "create the node's shared memory")) {
  const Segment first{0, whole_pages(sizeof(Directory))};
  // The file never grows again, so the limits of the ranks themselves do not matter.
  const std::uint64_t length =
      std::clamp<std::uint64_t>(resource_limit(RLIMIT_FSIZE).rlim_cur, first.bytes, unlimited_file_bytes);
  checked(::ftruncate(file_.get(), length), "set the length of the node's shared memory");
  directory_ = map<Directory>(first);
  directory_->format = Directory::current_format;
  directory_->creator = ::getpid();
  directory_->can_hold_regions = length == unlimited_file_bytes && resource_limit(RLIMIT_AS).rlim_cur == RLIM_INFINITY;
  directory_->end = first.bytes;
  directory_->capacity = std::min(length, address_space_bytes);
}

NodeMemory::NodeMemory(Descriptor file) : file_(std::move(file)), directory_(map<Directory>({0, sizeof(Directory)})) {
  if (directory_->format == Directory::current_format) return;
  throw Error("the program was built with another version of Rondo; rebuild it or use its own launcher");
}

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

std::uint64_t NodeMemory::resident_region_bytes(ProcessId owner) const {
  const Segment all = region_segment(owner, 0, address_space_bytes);
  std::uint64_t bytes = 0;
  for (off_t hole = all.offset;;) {
    const off_t data = ::lseek(file_.get(), hole, SEEK_DATA);
    if (data < 0 || data - all.offset >= all.bytes) return bytes;
    hole = ::lseek(file_.get(), data, SEEK_HOLE);
    bytes += hole - data;
  }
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
  directory_->entries[position].process = process;
  directory_->entries[position].segment = allocate(sizeof(ProcessSegment));
  directory_->processes = position + 1;
}

void NodeMemory::remove_process(ProcessId process) {
  Directory::Entry& entry = directory_->entries[position_of(process)];
  entry.has_ended = true;
  // The inbox goes first, so a get that has read a released region finds that it has no access.
  release(entry.segment);
  release(region_segment(process, 0, address_space_bytes));
}

bool NodeMemory::has_ended(ProcessId process) const { return directory_->entries[position_of(process)].has_ended; }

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
  if (address == MAP_FAILED) throw_mapping_failure(fmt::format("map {} bytes of shared memory", segment.bytes));
  ::madvise(address, segment.bytes, MADV_DONTDUMP);
  return address;
}

}  // namespace rondo::comm
