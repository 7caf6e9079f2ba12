// The collectives that compute, and their operations.

#include <numeric>

#include "app_api/mpi/objects/call.hpp"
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

  /// Calls a reduction of `Internals` that takes nothing more.
  template <class Collective>
  auto run(Collective collective, const Communicator& ranks, Caller caller) const {
    return (ranks.*collective)(mine.pack(), result.view(), operation.reduction(), caller);
  }

  ReduceOperation operation;
  MessageBuffer mine;
  MessageBuffer result;
};

/// Reduces within a group of an intercommunicator, and returns the result on its rank 0.
std::vector<std::byte> reduce_in_group(const Comm& comm, const void* in, int count, MPI_Datatype type, MPI_Op op,
                                       Caller caller) {
  const ReduceOperation operation(op, type);
  const MessageBuffer mine(in, count, type);
  std::vector<std::byte> total(comm.local.rank() == 0 ? mine.size() : 0);
  (comm.local.*Internals::reduce)(mine.pack(), total, 0, operation.reduction(), caller);
  return total;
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
  return {.comm = comm,
          .on_completion = [data] { data->result.unpack(); },
          .request = data->run(Internals::start_allreduce, get(comm).all, caller)};
}

/// `counts` has an entry for each rank of this one's own group.
void reduce_and_scatter(MPI_Comm comm, const void* in, void* out, const int* counts, MPI_Datatype type, MPI_Op op,
                        Caller caller) {
  const Communicator& ranks = get(comm).local;
  std::vector<std::size_t> lengths(ranks.size());
  std::transform(counts, counts + ranks.size(), lengths.begin(), checked_count);
  const std::size_t total = std::reduce(lengths.begin(), lengths.end());
  if (get(comm).is_inter()) {
    return start_across(comm, in, out, total, adjacent_blocks(lengths)[ranks.rank()], type, op, caller)
        .complete(caller);
  }
  const Operands data(in, out, total, counts[ranks.rank()], type, op);
  if (get(type).layout->size() == 0) std::ranges::fill(lengths, 0);
  (ranks.*Internals::reduce_scatter)(data.mine.pack(), adjacent_blocks(lengths), data.result.view(),
                                     data.operation.reduction(), caller);
  data.result.unpack();
}

void scan(const Communicator& ranks, const Operands& data, bool inclusive, Caller caller) {
  (ranks.*Internals::scan)(data.mine.pack(), data.result.view(), data.operation.reduction(), inclusive, caller);
  if (inclusive || ranks.rank() > 0) data.result.unpack();
}

}  // namespace

extern "C" {

int MPI_Reduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    if (comm.is_inter()) {
      const auto total = root >= 0 ? reduce_in_group(comm, in, count, type, op, caller) : std::vector<std::byte>();
      return gather_across(comm, total.data(), total.size(), MPI_BYTE, whole_buffer(out, count, type, 0), root)
          .run(caller);
    }
    const bool at_root = comm.locate_root(root) == comm.all.rank();
    if (in == MPI_IN_PLACE && !at_root) refuse(MPI_ERR_BUFFER, "only the root may give MPI_IN_PLACE");
    const Operands data(in, at_root ? out : nullptr, count, at_root ? count : 0, type, op);
    (comm.all.*Internals::reduce)(data.mine.pack(), data.result.view(), root, data.operation.reduction(), caller);
    data.result.unpack();
  });
}

int MPI_Allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    if (comm.is_inter()) return start_allreduce(handle, in, out, count, type, op, caller).complete(caller);
    const Operands data(in, out, count, count, type, op);
    data.run(Internals::allreduce, comm.all, caller);
    data.result.unpack();
  });
}

int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                   MPI_Request* request) {
  return call(comm, [&](Caller caller) {
    require_pointer(request, "request");
    *request = session().requests.add(start_allreduce(comm, in, out, count, type, op, caller));
  });
}

int MPI_Reduce_scatter(const void* in, void* out, const int* counts, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return call(comm, [&](Caller caller) {
    require_pointer(counts, "recvcounts");
    reduce_and_scatter(comm, in, out, counts, type, op, caller);
  });
}

int MPI_Reduce_scatter_block(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return call(comm, [&](Caller caller) {
    reduce_and_scatter(comm, in, out, std::vector<int>(get(comm).local.size(), count).data(), type, op, caller);
  });
}

int MPI_Scan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return call(comm, [&](Caller caller) { scan(get(comm).intra(), {in, out, count, count, type, op}, true, caller); });
}

int MPI_Exscan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return call(comm, [&](Caller caller) {
    const Communicator& ranks = get(comm).intra();
    // Rank 0 gets no result, and need have no room for one.
    void* room = ranks.rank() == 0 && in != MPI_IN_PLACE ? const_cast<void*>(in) : out;
    scan(ranks, {in, room, count, count, type, op}, false, caller);
  });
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
