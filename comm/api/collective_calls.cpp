// The collective calls of Communicator: each checks what one rank can check alone, and runs an algorithm.

#include <fmt/format.h>

#include <unordered_map>

#include <rondo/communicator.hpp>

#include "comm/api/internals.hpp"
#include "comm/collectives/movement.hpp"
#include "comm/collectives/reductions.hpp"

namespace rondo {
namespace {

using comm::CallKind;
using comm::Collective;
using comm::Incoming;
using comm::Outgoing;
using comm::Signature;

/// One rank's arguments to a collective.
class Arguments {
 public:
  Arguments(const std::shared_ptr<comm::Context>& context, Signature signature, Caller caller)
      : context_(context), signature_(signature), caller_(caller) {}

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
  comm::Parts<Byte> block_parts(BufferView<Byte> buffer, const char* name, std::span<const Block> blocks) const {
    need_type(buffer, name);
    if (std::ssize(blocks) != context_->size())
      refuse("`{}` has {} blocks for {} ranks", name, blocks.size(), context_->size());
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
  Request start(Algorithm algorithm, const Rest&... rest) const {
    std::unique_ptr<Collective> collective(new (context_->engine().pool()) Collective(context_, signature_, caller_));
    collective->start(algorithm(*collective, rest...));
    return {context_->engine(), collective.release()};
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
};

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
  const Arguments call(context_, Signature(CallKind::gather, mine.type, mine.bytes.size(), root), caller);
  const Incoming incoming = call.at_root(root) ? call.equal_parts(all, "all", mine.bytes.size()) : Incoming();
  call.run(comm::exchange, Outgoing::whole_for(mine.bytes, root), incoming);
}

void Communicator::gatherv(SendView mine, ReceiveView all, std::span<const Block> blocks, int root,
                           Caller caller) const {
  const Arguments call(context_, Signature(CallKind::gatherv, mine.type, 0, root), caller);
  const Incoming incoming = call.at_root(root) ? call.block_parts(all, "all", blocks) : Incoming();
  call.run(comm::exchange, Outgoing::whole_for(mine.bytes, root), incoming);
}

void Communicator::scatter(SendView all, ReceiveView mine, int root, Caller caller) const {
  const Arguments call(context_, Signature(CallKind::scatter, mine.type, mine.bytes.size(), root), caller);
  const Outgoing outgoing = call.at_root(root) ? call.equal_parts(all, "all", mine.bytes.size()) : Outgoing();
  call.run(comm::exchange, outgoing, Incoming::whole_for(mine.bytes, root));
}

void Communicator::scatterv(SendView all, std::span<const Block> blocks, ReceiveView mine, int root,
                            Caller caller) const {
  const Arguments call(context_, Signature(CallKind::scatterv, mine.type, 0, root), caller);
  const Outgoing outgoing = call.at_root(root) ? call.block_parts(all, "all", blocks) : Outgoing();
  call.run(comm::exchange, outgoing, Incoming::whole_for(mine.bytes, root));
}

void Communicator::allgather(SendView mine, ReceiveView all, Caller caller) const {
  const Arguments call(context_, Signature(CallKind::allgather, mine.type, mine.bytes.size()), caller);
  call.need(all, "all", mine.bytes.size() * size_);
  call.run(comm::allgather, mine.bytes, all.bytes);
}

void Communicator::allgatherv(SendView mine, ReceiveView all, std::span<const Block> blocks, Caller caller) const {
  const Arguments call(context_, Signature(CallKind::allgatherv, mine.type), caller);
  call.run(comm::exchange, Outgoing::whole_for_each(mine.bytes), call.block_parts(all, "all", blocks));
}

void Communicator::alltoall(SendView outgoing, ReceiveView incoming, Caller caller) const {
  comm::Internals::connect_all_pairs(*this);
  const Arguments call(context_, Signature(CallKind::alltoall, outgoing.type, outgoing.bytes.size()), caller);
  if (outgoing.count() % size_ != 0)
    call.refuse("{} elements cannot be cut into {} equal parts", outgoing.count(), size_);
  if (!incoming.bytes.empty() && outgoing.bytes.data() == incoming.bytes.data())
    call.refuse("`outgoing` and `incoming` are the same buffer");
  call.need(incoming, "incoming", outgoing.bytes.size());
  call.run(comm::alltoall, outgoing.bytes, incoming.bytes);
}

void Communicator::alltoallv(SendView outgoing, std::span<const Block> outgoing_blocks, ReceiveView incoming,
                             std::span<const Block> incoming_blocks, Caller caller) const {
  comm::Internals::connect_all_pairs(*this);
  comm::Internals::start_alltoallv(*this, outgoing, outgoing_blocks, incoming, incoming_blocks, caller).wait(caller);
}

Request comm::Internals::start_alltoallv(const Communicator& ranks, SendView outgoing,
                                         std::span<const Block> outgoing_blocks, ReceiveView incoming,
                                         std::span<const Block> incoming_blocks, Caller caller) {
  const Arguments call(ranks.context_, Signature(CallKind::alltoallv, outgoing.type), caller);
  return call.start(comm::exchange, call.block_parts(outgoing, "outgoing", outgoing_blocks),
                    call.block_parts(incoming, "incoming", incoming_blocks));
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

Request Communicator::start_allreduce_erased(SendView in, ReceiveView out, detail::Reduction reduction,
                                             Caller caller) const {
  const Arguments call(context_, Signature::of_reduction(CallKind::allreduce, in, reduction.id()), caller);
  call.need(out, "out", in.bytes.size());
  return call.start(comm::reduce, in, out.bytes, std::nullopt, reduction);
}

void Communicator::reduce_erased(SendView in, ReceiveView out, int root, detail::Reduction reduction,
                                 Caller caller) const {
  const Arguments call(context_, Signature::of_reduction(CallKind::reduce, in, reduction.id(), root), caller);
  if (call.at_root(root)) call.need(out, "out", in.bytes.size());
  call.run(comm::reduce, in, out.bytes, root, reduction);
}

void Communicator::reduce_scatter_erased(SendView in, std::span<const Block> blocks, ReceiveView mine,
                                         detail::Reduction reduction, Caller caller) const {
  const Arguments call(context_, Signature::of_reduction(CallKind::reduce_scatter, in, reduction.id()), caller);
  const Outgoing outgoing = call.block_parts(in, "in", blocks);
  call.need(mine, "mine", outgoing[rank_]->size());
  call.run(comm::reduce_scatter, outgoing, mine.bytes, reduction);
}

void Communicator::scan_erased(SendView in, ReceiveView out, detail::Reduction reduction, bool inclusive,
                               Caller caller) const {
  const Arguments call(
      context_, Signature::of_reduction(inclusive ? CallKind::scan : CallKind::exclusive_scan, in, reduction.id()),
      caller);
  call.need(out, "out", in.bytes.size());
  call.run(comm::scan, in.bytes, out.bytes, inclusive, reduction);
}

std::vector<int> Communicator::nodes(Caller caller) const {
  // The first process that a node ran serves as its name.
  const std::vector<comm::ProcessId> names = allgather(context_->engine().router().shm().node().process_at(0), caller);
  std::unordered_map<comm::ProcessId, int> numbers;
  std::vector<int> nodes(size_);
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
      .run(comm::allgather, SendView(mine).bytes, ReceiveView(entries).bytes);

  std::vector<int> ranks;
  for (int rank = 0; rank < size_; ++rank) {
    if (entries[rank].colour == colour) ranks.push_back(rank);
  }
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return entries[rank].key; });
  std::vector<comm::ProcessId> members(ranks.size());
  std::ranges::transform(ranks, members.begin(), [&](int rank) { return context_->members()[rank]; });
  const auto place = std::ranges::find(ranks, rank_) - ranks.begin();
  return Communicator(context_->derive(entries[ranks.front()].id_if_first, std::move(members), place));
}

Communicator Communicator::dup(Caller caller) const {
  comm::ContextId id = context_->engine().new_context_id();
  Arguments(context_, Signature(CallKind::dup), caller).run(comm::broadcast, ReceiveView(id).bytes, 0);
  return Communicator(context_->derive(id, context_->members(), rank_));
}

}  // namespace rondo
