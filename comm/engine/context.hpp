#pragma once

#include <memory>
#include <optional>

#include "comm/base/members.hpp"
#include "comm/engine/engine.hpp"
#include "comm/engine/hierarchy.hpp"
#include "comm/shm/collective_buffer.hpp"

namespace rondo::comm {

/// One process's part of a communicator.
class Context {
 public:
  /// If the members' hosts are not given, the first collective finds them out.
  Context(std::shared_ptr<Engine> engine, ContextId id, Members members, int rank, RankHosts hosts = {});
  ~Context() { engine_->groups().erase(id_); }

  /// Makes another communicator of this process.
  std::shared_ptr<Context> derive(ContextId id, Members members, int rank, RankHosts hosts = {}) const {
    return std::make_shared<Context>(engine_, id, std::move(members), rank, std::move(hosts));
  }

  ContextId id() const { return id_; }
  Engine& engine() const { return *engine_; }
  const Members& members() const { return members_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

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

  /// A collective that needs all pairs calls this when it is started. It tells whether a ring that was put off is due,
  /// which it is at most once.
  bool claim_ring();

  // Collectives run one at a time, in the order in which they were started.
  std::uint32_t start_collective() { return started_++; }
  bool is_turn_of(std::uint32_t sequence) const { return finished_ == sequence; }
  void finish_collective() { ++finished_; }

  /// Each rank counts as a host of its own until the hosts are known, and for good without shared memory.
  const Hierarchy& hierarchy() { return hierarchy_ ? *hierarchy_ : make_hierarchy(); }
  /// In this one, each rank always counts as a host of its own.
  const Hierarchy& flat_hierarchy();
  /// The hosts as the first collective sees them. Unlike the hierarchy, this is the same on all ranks at all times.
  const RankHosts& first_hosts() {
    hierarchy();
    return first_hosts_;
  }
  bool knows_hosts() const { return knows_hosts_; }
  void set_hosts(RankHosts hosts);

  // The ranks of a host get a `CollectiveBuffer` at their first collective, if they are several.
  CollectiveBuffer* shared_buffer() { return shared_buffer_ ? &*shared_buffer_ : nullptr; }
  bool is_set_up() { return shared_buffer_ || (hierarchy().local_size() == 1 && knows_hosts_); }
  Segment allocate_shared_buffer();
  void attach_shared_buffer(Segment segment);

 private:
  const Hierarchy& make_hierarchy();
  [[noreturn]] void refuse_rank(int rank, const char* role, Caller caller) const;

  std::shared_ptr<Engine> engine_;
  ContextId id_;
  Members members_;
  int rank_;
  int size_;
  std::uint32_t started_ = 0;
  std::uint32_t finished_ = 0;
  std::optional<bool> shares_regions_;
  RankHosts first_hosts_;
  bool knows_hosts_ = false;
  bool is_ring_claimed_ = false;
  std::optional<Hierarchy> hierarchy_;
  std::optional<Hierarchy> flat_hierarchy_;
  std::optional<CollectiveBuffer> shared_buffer_;
};

}  // namespace rondo::comm
