#include "comm/memory/memory_registry.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <exception>

#include "topology/machine/machine.hpp"

namespace rondo::comm {
namespace {

constexpr std::size_t huge_page_bytes = 2 << 20;

/// Maps private memory, aligned for huge pages if it is long enough to hold one. Returns null if the kernel refuses.
Mapping<std::byte> try_reserve(std::size_t bytes, int protection) {
  if (bytes > NodeMemory::address_space_bytes) return nullptr;
  bytes = whole_pages(bytes);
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

}  // namespace

std::shared_ptr<LongLivedMemory> MemoryRegistry::allocate(std::size_t bytes, bool is_shared) {
  // A shared region starts as private memory too. The kernel thus refuses what it would refuse to malloc, where a
  // shared mapping of any length would succeed, and the process would be killed when it touched the pages.
  Mapping<std::byte> mapping = try_reserve(bytes, PROT_READ | PROT_WRITE);
  const auto address = reinterpret_cast<std::uint64_t>(mapping.get());
  const Segment segment = node_->region_segment(self_, address, bytes);
  if (!mapping || (is_shared && !(node_->try_map_at(mapping.get(), segment) && node_->try_commit(segment)))) {
    throw Error(fmt::format("cannot allocate {} bytes on {}: out of memory, or of address space (ulimit -v)", bytes,
                            topology::host_name()));
  }

  const auto deleter = [node = node_, self = self_, address, segment](LongLivedMemory* region) {
    const bool was_shared = region->kind == LongLivedMemory::Kind::shared_region;
    const bool must_stay = was_shared && region->may_have_readers && std::uncaught_exceptions() > 0;
    std::byte* start = region->bytes.data();
    delete region;
    if (must_stay) return;
    if (was_shared) {
      node->release(segment);
      node->segment_of(self)->freed_regions.add(address);
    }
    ::munmap(start, segment.bytes);
  };
  const auto kind = is_shared ? LongLivedMemory::Kind::shared_region : LongLivedMemory::Kind::private_region;
  return add({new LongLivedMemory{{mapping.release(), bytes}, kind}, deleter});
}

std::shared_ptr<LongLivedMemory> MemoryRegistry::pin(ConstBytes buffer) {
  const LocalMemory known = find(buffer);
  if (known.long_lived && known.long_lived->is_region()) return known.long_lived;
  return add(std::make_shared<LongLivedMemory>(LongLivedMemory{known.bytes}));
}

std::shared_ptr<LongLivedMemory> MemoryRegistry::add(std::shared_ptr<LongLivedMemory> memory) {
  std::erase_if(long_lived_, [](const auto& entry) { return entry.second.expired(); });
  long_lived_[memory->bytes.data()] = memory;
  return memory;
}

LocalMemory MemoryRegistry::find(ConstBytes bytes) const {
  const auto after = long_lived_.upper_bound(bytes.data());
  std::shared_ptr<LongLivedMemory> pinned = after == long_lived_.begin() ? nullptr : std::prev(after)->second.lock();
  if (pinned && std::to_address(bytes.end()) > std::to_address(pinned->bytes.end())) pinned = nullptr;
  return {{const_cast<std::byte*>(bytes.data()), bytes.size()}, std::move(pinned)};
}

std::shared_ptr<std::byte> MemoryRegistry::try_map(ProcessId owner, RegionHandle region) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle holds the owner's address
  if (owner == self_) return {std::shared_ptr<void>(), reinterpret_cast<std::byte*>(region.address)};
  Peer& peer = peers_[owner];
  drop_freed_regions(owner, peer);
  const auto cached = peer.regions.find(region.address);
  if (cached != peer.regions.end() && cached->second.bytes >= region.bytes) return cached->second.start;

  for (auto& [process, other] : peers_) drop_freed_regions(process, other);
  Mapping<std::byte> mapping = try_reserve(region.bytes, PROT_NONE);
  if (!mapping || !node_->try_map_at(mapping.get(), node_->region_segment(owner, region.address, region.bytes)))
    return nullptr;
  ++mappings_made_;
  return (peer.regions[region.address] = {std::move(mapping), region.bytes}).start;
}

/// This only saves address space. A mapping that it misses still shows whatever the owner has at that address.
void MemoryRegistry::drop_freed_regions(ProcessId owner, Peer& peer) {
  const FreedRegions& freed = node_->segment_of(owner)->freed_regions;
  const std::uint64_t count = freed.count;
  const std::uint64_t first = std::exchange(peer.frees_seen, count);
  if (count - first > freed.addresses.size()) return peer.regions.clear();
  for (std::uint64_t i = first; i < count; ++i) peer.regions.erase(freed.addresses[i % freed.addresses.size()]);
}

}  // namespace rondo::comm
