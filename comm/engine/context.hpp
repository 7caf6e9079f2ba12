#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "comm/engine/engine.hpp"
#include "comm/shm/collective_buffer.hpp"

namespace rondo::comm {

/// One process's part of a communicator.
class Context {
 public:
  Context(std::shared_ptr<Engine> engine, ContextId id, std::vector<ProcessId> members, int rank);
  ~Context() { engine_->groups().erase(id_); }

  /// Makes another communicator of this process.
  std::shared_ptr<Context> derive(ContextId id, std::vector<ProcessId> members, int rank) const {
    return std::make_shared<Context>(engine_, id, std::move(members), rank);
  }

  ContextId id() const { return id_; }
  Engine& engine() const { return *engine_; }
  const std::vector<ProcessId>& members() const { return members_; }
  int rank() const { return rank_; }
  int size() const { return static_cast<int>(members_.size()); }

  Envelope envelope(Signature signature, int tag) const { return {id_, signature, rank_, tag}; }
  Selector selector(Signature signature, int from, int tag) const {
    return {{id_, signature, from, tag}, from == any_source ? std::nullopt : std::optional(members_[from])};
  }

  /// Throws unless `rank` is one of this communicator's. `role` is what the caller meant it to be.
  void check_rank(int rank, const char* role, Caller caller) const {
    if (rank < 0 || rank >= size()) refuse_rank(rank, role, caller);
  }

  /// Tells whether this process can map the regions of any other member.
  bool shares_regions();

  // Collectives run one at a time, in the order in which they were started.
  std::uint32_t start_collective() { return started_++; }
  bool is_turn_of(std::uint32_t sequence) const { return finished_ == sequence; }
  void finish_collective() { ++finished_; }

  // Ranks that are all on one node get a `CollectiveBuffer` at their first collective.
  CollectiveBuffer* shared_buffer() { return shared_buffer_ ? &*shared_buffer_ : nullptr; }
  bool needs_shared_buffer() const { return shared_memory_ != nullptr && !shared_buffer_; }
  Segment allocate_shared_buffer() const;
  void attach_shared_buffer(Segment segment) { shared_buffer_.emplace(*shared_memory_, segment, members_, rank_); }

 private:
  [[noreturn]] void refuse_rank(int rank, const char* role, Caller caller) const;

  std::shared_ptr<Engine> engine_;
  ContextId id_;
  std::vector<ProcessId> members_;
  int rank_;
  std::uint32_t started_ = 0;
  std::uint32_t finished_ = 0;
  std::optional<bool> shares_regions_;
  ShmTransport* shared_memory_;
  std::optional<CollectiveBuffer> shared_buffer_;
};

}  // namespace rondo::comm
