#include "comm/engine/context.hpp"

#include <fmt/format.h>

namespace rondo::comm {

Context::Context(std::shared_ptr<Engine> engine, ContextId id, std::vector<ProcessId> members, int rank)
    : engine_(std::move(engine)),
      id_(id),
      members_(std::move(members)),
      rank_(rank),
      shared_memory_(members_.size() > 1 && engine_->router().are_local(members_) ? &engine_->router().shm()
                                                                                  : nullptr) {
  engine_->groups()[id_] = &members_;
}

bool Context::shares_regions() {
  const auto is_peer = [&](ProcessId other) {
    return other != engine_->self() && engine_->router().shares_regions_with(other);
  };
  if (!shares_regions_) shares_regions_ = std::ranges::any_of(members_, is_peer);
  return *shares_regions_;
}

Segment Context::allocate_shared_buffer() const {
  return shared_memory_->node().allocate(CollectiveBuffer::bytes_for(members_.size()));
}

void Context::refuse_rank(int rank, const char* role, Caller caller) const {
  throw Error(fmt::format("the {} at {} is rank {}, but the communicator has only ranks 0 to {}", role,
                          describe_call_site(caller), rank, size() - 1));
}

}  // namespace rondo::comm
