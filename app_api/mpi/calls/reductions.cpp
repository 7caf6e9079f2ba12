// The collectives that compute, and their operations.

#include <numeric>

#include "app_api/mpi/objects/collective_call.hpp"
#include "app_api/mpi/transfers/intercomm_reduction.hpp"
#include "app_api/mpi/transfers/peer_buffers.hpp"
#include "app_api/mpi/transfers/reduce_operation.hpp"
#include "comm/api/internals.hpp"

namespace rondo::mpi {
namespace {

using comm::Internals;

/// The two buffers of a reduction, and its operation.
struct Operands {
  /// `in` has `count` items and `out` has `wanted`. With MPI_IN_PLACE, `out` holds the former at first.
  Operands(const void* in, void* out, MPI_Count count, MPI_Count wanted, MPI_Datatype type, MPI_Op op)
      : operation(op, type), mine(in == MPI_IN_PLACE ? out : in, count, type), result(out, wanted, type) {}

  void finish() const {
    if (is_received) result.unpack();
  }

  ReduceOperation operation;
  MessageBuffer mine;
  MessageBuffer result;
  bool is_received = true;
};

/// What the root of a reduction between two groups has: the items of every rank of the other group, end to end.
struct CollectedOperands {
  CollectedOperands(const Comm& comm, void* out, int count, MPI_Datatype type, MPI_Op op)
      : operation(op, type), result(out, count, type), ranks(comm.peers), items(ranks * result.size()) {}

  std::byte* items_of(int rank) { return items.data() + rank * result.size(); }
  /// Pairs, and then pairs of pairs, make the tree of every other reduction.
  void finish() {
    for (int width = 1; width < ranks; width *= 2) {
      for (int left = 0; left + width < ranks; left += 2 * width) {
        operation.reduction()(items_of(left), items_of(left + width), items_of(left), result.size());
      }
    }
    result.fill_from({items.data(), result.size()});
  }

  ReduceOperation operation;
  MessageBuffer result;
  int ranks;
  std::vector<std::byte> items;
};

/// Reduces within a group of an intercommunicator, and then gives the result to the root.
void reduce_across(MPI_Comm handle, const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root,
                   Caller caller) {
  const Comm& comm = get(handle);
  std::vector<std::byte> total;
  if (root >= 0) {
    const ReduceOperation operation(op, type);
    const MessageBuffer mine(in, count, type);
    total.resize(comm.local.rank() == 0 ? mine.size() : 0);
    (comm.local.*Internals::start_reduce)(mine.pack(), total, 0, operation.reduction(), caller).wait(caller);
  }
  AllToAll sending = gather_across(comm, total.data(), total.size(), MPI_BYTE, whole_buffer(out, count, type, 0), root);
  start_all_to_all(handle, std::move(sending), caller).complete(caller);
}

/// A request cannot take those two steps, so here the root collects all the items.
RequestState start_reduce_across(MPI_Comm handle, const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                                 int root, Caller caller) {
  const Comm& comm = get(handle);
  if (root != MPI_ROOT) return start_all_to_all(handle, gather_across(comm, in, count, type, {}, root), caller);
  const auto data = std::make_shared<CollectedOperands>(comm, out, count, type, op);
  const auto room = [&](int peer) { return MessageBuffer(data->items_of(peer), data->result.size(), MPI_BYTE); };
  return finishing(handle, data, gather_across(comm, nullptr, 0, type, room, root).start(caller));
}

RequestState start_reduce(MPI_Comm handle, const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root,
                          Caller caller) {
  const Comm& comm = get(handle);
  if (comm.is_inter()) return start_reduce_across(handle, in, out, count, type, op, root, caller);
  const bool at_root = comm.locate_root(root) == comm.all.rank();
  if (in == MPI_IN_PLACE && !at_root) refuse(MPI_ERR_BUFFER, "only the root may give MPI_IN_PLACE");
  const auto data = std::make_shared<Operands>(in, at_root ? out : nullptr, count, at_root ? count : 0, type, op);
  return finishing(handle, data,
                   (comm.all.*Internals::start_reduce)(data->mine.pack(), data->result.view(), root,
                                                       data->operation.reduction(), caller));
}

/// Starts to reduce `count` items in each group. This rank gets the block `wanted` of the other group's result.
RequestState start_across(MPI_Comm comm, const void* in, void* out, MPI_Count count, Block wanted, MPI_Datatype type,
                          MPI_Op op, Caller caller) {
  const auto reduction = std::make_shared<IntercommReduction>(get(comm), in, count, type, op);
  const auto room = std::make_shared<MessageBuffer>(out, wanted.count, type);
  const std::size_t offset = wanted.offset * get(type).layout->size();
  return {.comm = comm,
          .on_completion = [=] { room->fill_from(reduction->result().subspan(offset, room->size())); },
          .request = reduction->start(caller)};
}

RequestState start_allreduce(MPI_Comm comm, const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                             Caller caller) {
  if (get(comm).is_inter()) return start_across(comm, in, out, count, {0, checked_count(count)}, type, op, caller);
  const auto data = std::make_shared<Operands>(in, out, count, count, type, op);
  return finishing(comm, data,
                   (get(comm).all.*Internals::start_allreduce)(data->mine.pack(), data->result.view(),
                                                               data->operation.reduction(), caller));
}

/// `counts` has an entry for each rank of this one's own group.
RequestState start_reduce_scatter(MPI_Comm comm, const void* in, void* out, const int* counts, MPI_Datatype type,
                                  MPI_Op op, Caller caller) {
  require_pointer(counts, "recvcounts");
  const Communicator& ranks = get(comm).local;
  std::vector<std::size_t> lengths(ranks.size());
  std::transform(counts, counts + ranks.size(), lengths.begin(), checked_count);
  const std::size_t total = std::reduce(lengths.begin(), lengths.end());
  if (get(comm).is_inter())
    return start_across(comm, in, out, total, adjacent_blocks(lengths)[ranks.rank()], type, op, caller);
  const auto data = std::make_shared<Operands>(in, out, total, counts[ranks.rank()], type, op);
  if (get(type).layout->size() == 0) std::ranges::fill(lengths, 0);
  return finishing(comm, data,
                   (ranks.*Internals::start_reduce_scatter)(data->mine.pack(), adjacent_blocks(lengths),
                                                            data->result.view(), data->operation.reduction(), caller));
}

RequestState start_reduce_scatter_block(MPI_Comm comm, const void* in, void* out, int count, MPI_Datatype type,
                                        MPI_Op op, Caller caller) {
  return start_reduce_scatter(comm, in, out, std::vector<int>(get(comm).local.size(), count).data(), type, op, caller);
}

RequestState start_scan(MPI_Comm comm, const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                        bool inclusive, Caller caller) {
  const Communicator& ranks = get(comm).intra();
  // A rank that gets no result need have no room for one.
  const bool has_result = inclusive || ranks.rank() > 0;
  void* room = has_result || in == MPI_IN_PLACE ? out : const_cast<void*>(in);
  const auto data = std::make_shared<Operands>(in, room, count, count, type, op);
  data->is_received = has_result;
  return finishing(comm, data,
                   (ranks.*Internals::start_scan)(data->mine.pack(), data->result.view(), data->operation.reduction(),
                                                  inclusive, caller));
}

}  // namespace

extern "C" {

int MPI_Reduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
  return call(comm, [&](Caller caller) {
    if (get(comm).is_inter()) return reduce_across(comm, in, out, count, type, op, root, caller);
    start_reduce(comm, in, out, count, type, op, root, caller).complete(caller);
  });
}

int MPI_Ireduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm,
                MPI_Request* request) {
  return start_collective(comm, request,
                          [&](Caller caller) { return start_reduce(comm, in, out, count, type, op, root, caller); });
}

int MPI_Allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    if (comm.is_inter()) return start_allreduce(handle, in, out, count, type, op, caller).complete(caller);
    const Operands data(in, out, count, count, type, op);
    (comm.all.*Internals::allreduce)(data.mine.pack(), data.result.view(), data.operation.reduction(), caller);
    data.finish();
  });
}

int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                   MPI_Request* request) {
  return start_collective(comm, request,
                          [&](Caller caller) { return start_allreduce(comm, in, out, count, type, op, caller); });
}

int MPI_Reduce_scatter(const void* in, void* out, const int* counts, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return run_collective(comm,
                        [&](Caller caller) { return start_reduce_scatter(comm, in, out, counts, type, op, caller); });
}

int MPI_Ireduce_scatter(const void* in, void* out, const int* counts, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                        MPI_Request* request) {
  return start_collective(comm, request,
                          [&](Caller caller) { return start_reduce_scatter(comm, in, out, counts, type, op, caller); });
}

int MPI_Reduce_scatter_block(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return run_collective(
      comm, [&](Caller caller) { return start_reduce_scatter_block(comm, in, out, count, type, op, caller); });
}

int MPI_Ireduce_scatter_block(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                              MPI_Request* request) {
  return start_collective(
      comm, request, [&](Caller caller) { return start_reduce_scatter_block(comm, in, out, count, type, op, caller); });
}

int MPI_Scan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) { return start_scan(comm, in, out, count, type, op, true, caller); });
}

int MPI_Iscan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request,
                          [&](Caller caller) { return start_scan(comm, in, out, count, type, op, true, caller); });
}

int MPI_Exscan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) { return start_scan(comm, in, out, count, type, op, false, caller); });
}

int MPI_Iexscan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                MPI_Request* request) {
  return start_collective(comm, request,
                          [&](Caller caller) { return start_scan(comm, in, out, count, type, op, false, caller); });
}

int MPI_Reduce_local(const void* in, void* in_out, int count, MPI_Datatype type, MPI_Op op) {
  return call([&] {
    const Operands data(in, in_out, count, count, type, op);
    data.operation.reduction()(data.mine.pack().bytes.data(), data.result.pack().bytes.data(),
                               data.result.view().bytes.data(), data.result.size());
    data.result.unpack();
  });
}

int MPI_Op_create(MPI_User_function* function, int commutes, MPI_Op* op) {
  return call([&] {
    require_pointer(function, "user_fn");
    require_pointer(op, "op");
    *op = session().operations.add({function, commutes != 0});
  });
}

int MPI_Op_commutative(MPI_Op op, int* commutes) {
  return call([&] {
    require_pointer(commutes, "commute");
    *commutes = get(op).commutes;
  });
}

int MPI_Op_free(MPI_Op* op) {
  return call([&] {
    require_pointer(op, "op");
    session().operations.remove(*op);
  });
}

}  // extern "C"
}  // namespace rondo::mpi
