// The collective calls of Communicator: each checks what one rank can check alone, and runs an algorithm.

#include <fmt/format.h>

#include <unordered_map>

#include <rondo/communicator.hpp>

#include "comm/api/internals.hpp"
#include "comm/collectives/broadcasts.hpp"
#include "comm/collectives/exchanges.hpp"
#include "comm/collectives/preconnect.hpp"
#include "comm/collectives/reductions.hpp"
#include "comm/collectives/scans.hpp"

namespace rondo {
namespace {

using comm::CallKind;
using comm::Collective;
using comm::Incoming;
using comm::Outgoing;
using comm::Pattern;
using comm::Signature;

comm::Task after_ring(Collective& c, comm::Task algorithm) {
  const std::function<void(int, int)> no_report = [](int /*step*/, int /*steps*/) {};
  co_await comm::connect_ring(c, c.engine().deferred_ring()->pacing, no_report);
  co_await algorithm;
}

/// Short parts go by way of the hosts' leaders, and need few connections.
bool needs_all_pairs(comm::Context& context, SendView equal_parts) {
  return equal_parts.bytes.size() / context.size() > comm::longest_routed_part(context.first_hosts());
}

/// One rank's arguments to a collective.
class Arguments {
 public:
  Arguments(const std::shared_ptr<comm::Context>& context, Signature signature, Caller caller,
            std::shared_ptr<const void> held = nullptr)
      : context_(context), signature_(signature), caller_(caller), held_(std::move(held)) {}

  bool at_root(int root) const {
    context_->check_rank(root, "root", caller_);
    return context_->rank() == root;
  }

  template <class Byte>
  void need(BufferView<Byte> buffer, const char* name, std::size_t bytes) const {
    need_type(buffer, name);
    if (buffer.bytes.size() != bytes) refuse("`{}` has {} bytes instead of {}", name, buffer.bytes.size(), bytes);
  }

  template <class Byte>
  comm::Parts<Byte> equal_parts(BufferView<Byte> buffer, const char* name, std::size_t bytes_each) const {
    need(buffer, name, bytes_each * context_->size());
    return comm::Parts<Byte>::equal(buffer.bytes, context_->size());
  }

  template <class Byte>
  comm::Parts<Byte> cut_evenly(BufferView<Byte> buffer, const char* name, std::size_t parts) const {
    need_type(buffer, name);
    if (parts > 0 && buffer.count() % parts != 0)
      refuse("{} elements cannot be cut into {} equal parts", buffer.count(), parts);
    return comm::Parts<Byte>::equal(buffer.bytes, static_cast<int>(parts));
  }

  void check(const Neighbours& neighbours) const {
    for (const int rank : neighbours.sources) context_->check_rank(rank, "source", caller_);
    for (const int rank : neighbours.destinations) context_->check_rank(rank, "destination", caller_);
  }

  /// There is a block for each rank, or else for each of so many `neighbours`.
  template <class Byte>
  comm::Parts<Byte> block_parts(BufferView<Byte> buffer, const char* name, std::span<const Block> blocks,
                                std::optional<std::size_t> neighbours = std::nullopt) const {
    need_type(buffer, name);
    if (const std::size_t parts = neighbours.value_or(context_->size()); blocks.size() != parts)
      refuse("`{}` has {} blocks for {} ranks", name, blocks.size(), parts);
    for (const Block& block : blocks) {
      if (block.offset > buffer.count() || block.count > buffer.count() - block.offset) {
        refuse("`{}` has {} elements, too few for a block of {} at {}", name, buffer.count(), block.count,
               block.offset);
      }
    }
    return comm::Parts<Byte>::in_blocks(buffer, blocks);
  }

  template <class Algorithm, class... Rest>
  void run(Algorithm algorithm, const Rest&... rest) const {
    Collective collective(context_, signature_, caller_);
    collective.run(algorithm(collective, rest...));
  }

  template <class Algorithm, class... Rest>
  Request start(Algorithm algorithm, Rest&&... rest) const {
    std::unique_ptr<Collective> collective(new (context_->engine().pool()) Collective(context_, signature_, caller_));
    collective->hold(held_);
    collective->start(algorithm(*collective, std::forward<Rest>(rest)...));
    return {context_->engine(), collective.release()};
  }

  /// Starts an algorithm in which every rank may talk to every other, behind the ring if that is due.
  template <class Algorithm, class... Rest>
  Request start_among_all_pairs(Algorithm algorithm, Rest... rest) const {
    if (!context_->claim_ring()) return start(algorithm, std::move(rest)...);
    return start([&](Collective& c) { return after_ring(c, algorithm(c, std::move(rest)...)); });
  }

  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> reason, Values&&... values) const {
    throw Error(fmt::format("argument mismatch in {} at {}: on rank {}, {}", signature_.describe(),
                            comm::describe_call_site(caller_), context_->rank(),
                            fmt::format(reason, std::forward<Values>(values)...)));
  }

 private:
  template <class Byte>
  void need_type(BufferView<Byte> buffer, const char* name) const {
    if (!signature_.admits(buffer.type)) refuse("`{}` has elements of another type", name);
  }

  const std::shared_ptr<comm::Context>& context_;
  Signature signature_;
  Caller caller_;
  /// The owner of an operator, which must live as long as the collective.
  std::shared_ptr<const void> held_;
};

/// Returns what ranks compare to learn whether they give blocks of the same lengths.
int hash_of_lengths(std::span<const Block> blocks, std::size_t element_size) {
  std::uint64_t hash = 0;
  for (const Block& block : blocks) hash = (hash ^ hash >> 32 ^ block.count * element_size) * 0x9E3779B97F4A7C15;
  return static_cast<int>(hash >> 40);
}

comm::Task duplicate(Collective& c, std::optional<Communicator>& copy) {
  comm::ContextId id = c.engine().new_context_id();
  co_await comm::broadcast(c, ReceiveView(id).bytes, 0);
  copy.emplace(c.context().derive(id, c.context().members(), c.rank(), c.hierarchy().map()));
}

}  // namespace

Communicator::Communicator(std::shared_ptr<comm::Context> context)
    : PointToPoint(std::move(context)), rank_(context_->rank()), size_(context_->size()) {}

void Communicator::barrier(Caller caller) const {
  Arguments(context_, Signature(CallKind::barrier), caller).run(comm::barrier);
}

Request Communicator::start_barrier(Caller caller) const {
  return Arguments(context_, Signature(CallKind::barrier), caller).start(comm::barrier);
}

void Communicator::broadcast(ReceiveView data, int root, Caller caller) const {
  start_broadcast(data, root, caller).wait(caller);
}

Request Communicator::start_broadcast(ReceiveView data, int root, Caller caller) const {
  context_->check_rank(root, "root", caller);
  return Arguments(context_, Signature(CallKind::broadcast, data.type, data.bytes.size(), root), caller)
      .start(comm::broadcast, data.bytes, root);
}

void Communicator::gather(SendView mine, ReceiveView all, int root, Caller caller) const {
  start_gather(mine, all, root, caller).wait(caller);
}

Request Communicator::start_gather(SendView mine, ReceiveView all, int root, Caller caller) const {
  const Arguments call(context_, Signature(CallKind::gather, mine.type, mine.bytes.size(), root), caller);
  const Incoming incoming = call.at_root(root) ? call.equal_parts(all, "all", mine.bytes.size()) : Incoming();
  return call.start(comm::deliver, Outgoing::whole_for(mine.bytes, root), incoming,
                    Pattern{.only_receiver = root, .each = mine.bytes.size()});
}

void Communicator::gatherv(SendView mine, ReceiveView all, std::span<const Block> blocks, int root,
                           Caller caller) const {
  start_gatherv(mine, all, blocks, root, caller).wait(caller);
}

Request Communicator::start_gatherv(SendView mine, ReceiveView all, std::span<const Block> blocks, int root,
                                    Caller caller) const {
  const Arguments call(context_, Signature(CallKind::gatherv, mine.type, 0, root), caller);
  Incoming incoming = call.at_root(root) ? call.block_parts(all, "all", blocks) : Incoming();
  return call.start(comm::deliver, Outgoing::whole_for(mine.bytes, root), std::move(incoming),
                    Pattern{.only_receiver = root});
}

void Communicator::scatter(SendView all, ReceiveView mine, int root, Caller caller) const {
  start_scatter(all, mine, root, caller).wait(caller);
}

Request Communicator::start_scatter(SendView all, ReceiveView mine, int root, Caller caller) const {
  const Arguments call(context_, Signature(CallKind::scatter, mine.type, mine.bytes.size(), root), caller);
  const Outgoing outgoing = call.at_root(root) ? call.equal_parts(all, "all", mine.bytes.size()) : Outgoing();
  return call.start(comm::deliver, outgoing, Incoming::whole_for(mine.bytes, root),
                    Pattern{.only_sender = root, .each = mine.bytes.size()});
}

void Communicator::scatterv(SendView all, std::span<const Block> blocks, ReceiveView mine, int root,
                            Caller caller) const {
  start_scatterv(all, blocks, mine, root, caller).wait(caller);
}

Request Communicator::start_scatterv(SendView all, std::span<const Block> blocks, ReceiveView mine, int root,
                                     Caller caller) const {
  const Arguments call(context_, Signature(CallKind::scatterv, mine.type, 0, root), caller);
  Outgoing outgoing = call.at_root(root) ? call.block_parts(all, "all", blocks) : Outgoing();
  return call.start(comm::deliver, std::move(outgoing), Incoming::whole_for(mine.bytes, root),
                    Pattern{.only_sender = root});
}

void Communicator::allgather(SendView mine, ReceiveView all, Caller caller) const {
  start_allgather(mine, all, caller).wait(caller);
}

Request Communicator::start_allgather(SendView mine, ReceiveView all, Caller caller) const {
  const Arguments call(context_, Signature(CallKind::allgather, mine.type, mine.bytes.size()), caller);
  return call.start(comm::allgather, mine.bytes, call.equal_parts(all, "all", mine.bytes.size()));
}

void Communicator::allgatherv(SendView mine, ReceiveView all, std::span<const Block> blocks, Caller caller) const {
  start_allgatherv(mine, all, blocks, caller).wait(caller);
}

Request Communicator::start_allgatherv(SendView mine, ReceiveView all, std::span<const Block> blocks,
                                       Caller caller) const {
  const int hash = hash_of_lengths(blocks, all.element_size);
  const Arguments call(context_, Signature(CallKind::allgatherv, mine.type, 0, hash), caller);
  Incoming incoming = call.block_parts(all, "all", blocks);
  call.need(mine, "mine", incoming(rank_)->size());
  return call.start(comm::allgather, mine.bytes, std::move(incoming));
}

void Communicator::alltoall(SendView outgoing, ReceiveView incoming, Caller caller) const {
  if (needs_all_pairs(*context_, outgoing)) comm::Internals::connect_all_pairs(*this);
  start_alltoall(outgoing, incoming, caller).wait(caller);
}

Request Communicator::start_alltoall(SendView outgoing, ReceiveView incoming, Caller caller) const {
  const Arguments call(context_, Signature(CallKind::alltoall, outgoing.type, outgoing.bytes.size()), caller);
  call.cut_evenly(outgoing, "outgoing", size_);
  if (!incoming.bytes.empty() && outgoing.bytes.data() == incoming.bytes.data())
    call.refuse("`outgoing` and `incoming` are the same buffer");
  call.need(incoming, "incoming", outgoing.bytes.size());
  if (needs_all_pairs(*context_, outgoing))
    return call.start_among_all_pairs(comm::alltoall, outgoing.bytes, incoming.bytes);
  return call.start(comm::alltoall, outgoing.bytes, incoming.bytes);
}

void Communicator::alltoallv(SendView outgoing, std::span<const Block> outgoing_blocks, ReceiveView incoming,
                             std::span<const Block> incoming_blocks, Caller caller) const {
  // No rank knows whether the others have long parts.
  comm::Internals::connect_all_pairs(*this);
  start_alltoallv(outgoing, outgoing_blocks, incoming, incoming_blocks, caller).wait(caller);
}

Request Communicator::start_alltoallv(SendView outgoing, std::span<const Block> outgoing_blocks, ReceiveView incoming,
                                      std::span<const Block> incoming_blocks, Caller caller) const {
  const Arguments call(context_, Signature(CallKind::alltoallv, outgoing.type), caller);
  return call.start_among_all_pairs(comm::deliver, call.block_parts(outgoing, "outgoing", outgoing_blocks),
                                    call.block_parts(incoming, "incoming", incoming_blocks), Pattern{});
}

void Communicator::neighbour_allgather(const Neighbours& neighbours, SendView mine, ReceiveView incoming,
                                       Caller caller) const {
  start_neighbour_allgather(neighbours, mine, incoming, caller).wait(caller);
}

Request Communicator::start_neighbour_allgather(const Neighbours& neighbours, SendView mine, ReceiveView incoming,
                                                Caller caller) const {
  const Arguments call(context_, Signature(CallKind::neighbour_allgather, mine.type), caller);
  call.check(neighbours);
  return call.start(comm::neighbour_exchange, neighbours,
                    Outgoing::whole_for_each(mine.bytes, static_cast<int>(neighbours.destinations.size())),
                    call.cut_evenly(incoming, "incoming", neighbours.sources.size()));
}

void Communicator::neighbour_alltoall(const Neighbours& neighbours, SendView outgoing, ReceiveView incoming,
                                      Caller caller) const {
  start_neighbour_alltoall(neighbours, outgoing, incoming, caller).wait(caller);
}

Request Communicator::start_neighbour_alltoall(const Neighbours& neighbours, SendView outgoing, ReceiveView incoming,
                                               Caller caller) const {
  const Arguments call(context_, Signature(CallKind::neighbour_alltoall, outgoing.type), caller);
  call.check(neighbours);
  return call.start(comm::neighbour_exchange, neighbours,
                    call.cut_evenly(outgoing, "outgoing", neighbours.destinations.size()),
                    call.cut_evenly(incoming, "incoming", neighbours.sources.size()));
}

void Communicator::neighbour_alltoallv(const Neighbours& neighbours, SendView outgoing,
                                       std::span<const Block> outgoing_blocks, ReceiveView incoming,
                                       std::span<const Block> incoming_blocks, Caller caller) const {
  start_neighbour_alltoallv(neighbours, outgoing, outgoing_blocks, incoming, incoming_blocks, caller).wait(caller);
}

Request Communicator::start_neighbour_alltoallv(const Neighbours& neighbours, SendView outgoing,
                                                std::span<const Block> outgoing_blocks, ReceiveView incoming,
                                                std::span<const Block> incoming_blocks, Caller caller) const {
  const Arguments call(context_, Signature(CallKind::neighbour_alltoallv, outgoing.type), caller);
  call.check(neighbours);
  return call.start(comm::neighbour_exchange, neighbours,
                    call.block_parts(outgoing, "outgoing", outgoing_blocks, neighbours.destinations.size()),
                    call.block_parts(incoming, "incoming", incoming_blocks, neighbours.sources.size()));
}

void Communicator::exchange_parcels(std::span<const detail::ParcelView> outgoing, detail::ElementType type,
                                    const comm::MakeRoom& make_room, Caller caller) const {
  for (const detail::ParcelView& parcel : outgoing) context_->check_rank(parcel.rank, "destination", caller);
  Arguments(context_, Signature(CallKind::sparse_exchange, type), caller)
      .run(comm::sparse_exchange, outgoing, make_room);
}

void Communicator::allreduce_erased(SendView in, ReceiveView out, detail::Reduction reduction, Caller caller) const {
  const Arguments call(context_, Signature::of_reduction(CallKind::allreduce, in, reduction.id()), caller);
  call.need(out, "out", in.bytes.size());
  call.run(comm::reduce, in, out.bytes, std::nullopt, reduction);

  // Not all operators of a program can be told apart, but their results can. A struct's padding would spoil that.
  if (reduction.id().kind < detail::OperatorId::by_results || in.type == detail::ElementType::packed) return;
  const auto hash = std::hash<std::string_view>{}({reinterpret_cast<const char*>(out.bytes.data()), out.bytes.size()});
  std::array most{hash, ~hash};
  allreduce(most, most, Max{}, caller);
  if (most[0] == ~most[1]) return;
  throw Error(
      fmt::format("collective mismatch: ranks got different results from allreduce at {}. Every "
                  "rank must pass the same operator",
                  comm::describe_call_site(caller)));
}

Request Communicator::start_allreduce_erased(SendView in, ReceiveView out, const detail::HeldReduction& op,
                                             Caller caller) const {
  const Arguments call(context_, Signature::of_reduction(CallKind::allreduce, in, op.reduction.id()), caller, op.owner);
  call.need(out, "out", in.bytes.size());
  return call.start(comm::reduce, in, out.bytes, std::nullopt, op.reduction);
}

Request Communicator::start_reduce_erased(SendView in, ReceiveView out, int root, const detail::HeldReduction& op,
                                          Caller caller) const {
  const Signature signature = Signature::of_reduction(CallKind::reduce, in, op.reduction.id(), root);
  const Arguments call(context_, signature, caller, op.owner);
  if (call.at_root(root)) call.need(out, "out", in.bytes.size());
  return call.start(comm::reduce, in, out.bytes, root, op.reduction);
}

Request Communicator::start_reduce_scatter_erased(SendView in, std::span<const Block> blocks, ReceiveView mine,
                                                  const detail::HeldReduction& op, Caller caller) const {
  const int hash = hash_of_lengths(blocks, in.element_size);
  const Signature signature = Signature::of_reduction(CallKind::reduce_scatter, in, op.reduction.id(), hash);
  const Arguments call(context_, signature, caller, op.owner);
  Outgoing outgoing = call.block_parts(in, "in", blocks);
  call.need(mine, "mine", outgoing(rank_)->size());
  return call.start(comm::reduce_scatter, std::move(outgoing), in.element_size, mine.bytes, op.reduction);
}

Request Communicator::start_scan_erased(SendView in, ReceiveView out, const detail::HeldReduction& op, bool inclusive,
                                        Caller caller) const {
  const CallKind kind = inclusive ? CallKind::scan : CallKind::exclusive_scan;
  const Arguments call(context_, Signature::of_reduction(kind, in, op.reduction.id()), caller, op.owner);
  call.need(out, "out", in.bytes.size());
  return call.start(comm::scan, in, out.bytes, inclusive, op.reduction);
}

std::vector<int> Communicator::nodes(Caller caller) const {
  std::vector<int> nodes(size_);
  // A rank counts as a host of its own while that is not known, so any other count of hosts is the true one.
  if (const comm::RankHosts& hosts = context_->first_hosts(); hosts.hosts() < size_) {
    for (int rank = 0; rank < size_; ++rank) nodes[rank] = hosts.host_of(rank);
    return nodes;
  }
  // The first process that a node ran serves as its name.
  const std::vector<comm::ProcessId> names = allgather(context_->engine().router().shm().node().process_at(0), caller);
  std::unordered_map<comm::ProcessId, int> numbers;
  std::ranges::transform(names, nodes.begin(),
                         [&](comm::ProcessId name) { return numbers.try_emplace(name, numbers.size()).first->second; });
  return nodes;
}

Communicator Communicator::split(int colour, int key, Caller caller) const {
  struct Entry {
    comm::ContextId id_if_first;
    int colour;
    int key;
  };
  const Entry mine{context_->engine().new_context_id(), colour, key};
  std::vector<Entry> entries(size_);
  Arguments(context_, Signature(CallKind::split), caller)
      .run(comm::allgather, SendView(mine).bytes, Incoming::equal(ReceiveView(entries).bytes, size_));

  std::vector<int> ranks;
  for (int rank = 0; rank < size_; ++rank) {
    if (entries[rank].colour == colour) ranks.push_back(rank);
  }
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return entries[rank].key; });
  std::vector<comm::ProcessId> members(ranks.size());
  std::ranges::transform(ranks, members.begin(), [&](int rank) { return context_->members()[rank]; });
  std::vector<int> hosts(ranks.size());
  std::ranges::transform(ranks, hosts.begin(), [&](int rank) { return context_->hierarchy().host_of(rank); });
  const auto place = std::ranges::find(ranks, rank_) - ranks.begin();
  return Communicator(context_->derive(entries[ranks.front()].id_if_first, members, place, comm::HostMap::of(hosts)));
}

Communicator Communicator::dup(Caller caller) const {
  std::optional<Communicator> copy;
  start_dup(copy, caller).wait(caller);
  return *copy;
}

Request Communicator::start_dup(std::optional<Communicator>& copy, Caller caller) const {
  return Arguments(context_, Signature(CallKind::dup), caller).start(duplicate, copy);
}

}  // namespace rondo
