#include "comm/engine/context.hpp"

#include <fmt/format.h>

#include <array>
#include <ranges>

namespace rondo::comm {

Context::Context(std::shared_ptr<Engine> engine, ContextId id, Members members, int rank, RankHosts hosts)
    : engine_(std::move(engine)),
      id_(id),
      members_(std::move(members)),
      rank_(rank),
      size_(members_.size()),
      first_hosts_(std::move(hosts)) {
  engine_->groups()[id_] = &members_;
}

bool Context::shares_regions() {
  const auto is_peer = [&](int rank) {
    return members_[rank] != engine_->self() && engine_->router().shares_regions_with(members_[rank]);
  };
  if (!shares_regions_) shares_regions_ = std::ranges::any_of(std::views::iota(0, size_), is_peer);
  return *shares_regions_;
}

bool Context::claim_ring() {
  const std::optional<DeferredRing>& ring = engine_->deferred_ring();
  if (!ring || std::exchange(is_ring_claimed_, true) || size_ - 1 <= *ring->pacing.harmless_peers) return false;
  // The ranks of another world may have no ring to run.
  return std::ranges::all_of(std::views::iota(0, size_),
                             [&](int rank) { return ring->world.contains(members_[rank]); });
}

const Hierarchy& Context::make_hierarchy() {
  const auto is_local = [&](int rank) { return engine_->router().are_local(std::array{members_[rank]}); };
  if (!is_local(rank_)) {
    set_hosts(HostMap::host_for_each(size_));
  } else if (first_hosts_.is_known()) {
    set_hosts(first_hosts_);
  } else if (std::ranges::all_of(std::views::iota(0, size_), is_local)) {
    set_hosts(HostMap::one_host(size_));
  } else {
    hierarchy_ = flat_hierarchy();
  }
  first_hosts_ = hierarchy_->map();
  return *hierarchy_;
}

const Hierarchy& Context::flat_hierarchy() {
  if (!flat_hierarchy_) flat_hierarchy_.emplace(HostMap::host_for_each(size_), rank_);
  return *flat_hierarchy_;
}

void Context::set_hosts(RankHosts hosts) {
  hierarchy_ = Hierarchy(std::move(hosts), rank_);
  knows_hosts_ = true;
}

Segment Context::allocate_shared_buffer() {
  return engine_->router().shm().node().allocate(CollectiveBuffer::bytes_for(hierarchy().local_size()));
}

void Context::attach_shared_buffer(Segment segment) {
  std::vector<ProcessId> processes(hierarchy().local_size());
  std::ranges::transform(hierarchy().local_ranks(), processes.begin(), [&](int rank) { return members_[rank]; });
  shared_buffer_.emplace(engine_->router().shm(), segment, std::move(processes), hierarchy().local_rank());
}

void Context::refuse_rank(int rank, const char* role, Caller caller) const {
  throw Error(fmt::format("the {} at {} is rank {}, but the communicator has only ranks 0 to {}", role,
                          describe_call_site(caller), rank, size() - 1));
}

}  // namespace rondo::comm
