#include "comm/memory/memory_registry.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <exception>

namespace rondo::comm {
namespace {

using Kind = LongLivedMemory::Kind;

void destroy(LongLivedMemory* memory, NodeMemory& node, ProcessId self) {
  const auto [bytes, kind] = std::pair(memory->bytes, memory->kind);
  const bool must_stay = kind == Kind::shared_region && memory->may_have_readers && std::uncaught_exceptions() > 0;
  delete memory;
  if (kind == Kind::buffer || must_stay) return;
  if (kind == Kind::shared_region) {
    const auto address = reinterpret_cast<std::uint64_t>(bytes.data());
    node.release(node.region_segment(self, address, bytes.size()));
    node.segment_of(self)->freed_regions.add(address);
  }
  ::munmap(bytes.data(), bytes.size());
}

}  // namespace

std::shared_ptr<LongLivedMemory> MemoryRegistry::allocate(std::size_t bytes, bool is_shared) {
  // A shared region starts as private memory too. The kernel thus refuses what it would refuse to malloc, where a
  // shared mapping of any length would succeed, and the process would be killed when it touched the pages.
  Mapping<std::byte> mapping = try_map_private(bytes, PROT_READ | PROT_WRITE);
  const Segment segment = node_->region_segment(self_, reinterpret_cast<std::uint64_t>(mapping.get()), bytes);
  if (!mapping || (is_shared && !(node_->try_map_at(mapping.get(), segment) && node_->try_commit(segment))))
    throw_mapping_failure(fmt::format("allocate {} bytes", bytes));
  return add({mapping.release(), bytes}, is_shared ? Kind::shared_region : Kind::private_region);
}

std::shared_ptr<LongLivedMemory> MemoryRegistry::pin(ConstBytes buffer) {
  const LocalMemory known = find(buffer);
  return known.long_lived && known.long_lived->is_region() ? known.long_lived : add(known.bytes, Kind::buffer);
}

std::shared_ptr<LongLivedMemory> MemoryRegistry::add(Bytes bytes, Kind kind) {
  // A forked child that exits must leave the pages and the registrations alone, since they are its parent's too.
  const auto deleter = [node = node_, self = self_, owner = ::getpid()](LongLivedMemory* memory) {
    if (::getpid() == owner) destroy(memory, *node, self);
  };
  std::shared_ptr<LongLivedMemory> memory(new LongLivedMemory{bytes, kind}, deleter);
  std::erase_if(long_lived_, [](const auto& entry) { return entry.second.expired(); });
  long_lived_[bytes.data()] = memory;
  return memory;
}

LocalMemory MemoryRegistry::find(ConstBytes bytes) const {
  const auto after = long_lived_.upper_bound(bytes.data());
  std::shared_ptr<LongLivedMemory> holder = after == long_lived_.begin() ? nullptr : std::prev(after)->second.lock();
  if (holder && std::to_address(bytes.end()) > std::to_address(holder->bytes.end())) holder = nullptr;
  return {{const_cast<std::byte*>(bytes.data()), bytes.size()}, std::move(holder)};
}

std::shared_ptr<std::byte> MemoryRegistry::try_map(ProcessId owner, RegionHandle region) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle holds the owner's address
  if (owner == self_) return {std::shared_ptr<void>(), reinterpret_cast<std::byte*>(region.address)};
  Peer& peer = peers_[owner];
  drop_freed_regions(owner, peer);
  const auto cached = peer.regions.find(region.address);
  if (cached != peer.regions.end() && cached->second.bytes >= region.bytes) return cached->second.start;

  std::erase_if(peers_, [&](const auto& entry) { return entry.first != owner && node_->has_ended(entry.first); });
  for (auto& [process, other] : peers_) drop_freed_regions(process, other);
  Mapping<std::byte> mapping = try_map_private(region.bytes, PROT_NONE);
  if (!mapping || !node_->try_map_at(mapping.get(), node_->region_segment(owner, region.address, region.bytes)))
    return nullptr;
  ::madvise(mapping.get(), region.bytes, MADV_DONTDUMP);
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
