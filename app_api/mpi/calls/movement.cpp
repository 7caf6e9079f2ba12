// The collectives that move data without computing.

#include "app_api/mpi/objects/collective_call.hpp"
#include "app_api/mpi/transfers/peer_buffers.hpp"
#include "comm/api/internals.hpp"

namespace rondo::mpi {
namespace {

/// A buffer as a program gives it. It may be one that this rank does not use, or MPI_IN_PLACE.
struct GivenItems {
  const void* buffer;
  int count;
  MPI_Datatype type;

  PeerBuffers as_equal_parts() const { return equal_parts(buffer, count, type); }
  MessageBuffer for_every_rank(const Comm& comm) const { return {buffer, MPI_Count{count} * comm.peers, type}; }
  /// Returns a rank's own data, which with MPI_IN_PLACE is its block of the larger buffer.
  MessageBuffer as_own(const Comm& comm, const PeerBuffers& all, bool has_all = true) const {
    return buffer == MPI_IN_PLACE && has_all ? all(comm.all.rank()) : MessageBuffer(buffer, count, type);
  }
};

template <class Out, class In>
struct MovedBuffers {
  Out out;
  In in;
  bool is_received = true;

  void finish() const {
    if (is_received) in.unpack();
  }
};

template <class Out, class In>
auto hold_buffers(Out out, In in, bool is_received = true) {
  return std::make_shared<MovedBuffers<Out, In>>(MovedBuffers<Out, In>{std::move(out), std::move(in), is_received});
}

bool is_root(const Comm& comm, int root) { return comm.locate_root(root) == comm.all.rank(); }

RequestState start_scatter_across(MPI_Comm comm, const PeerBuffers& all, GivenItems mine, int root, Caller caller) {
  return start_all_to_all(comm, scatter_across(get(comm), all, mine.buffer, mine.count, mine.type, root), caller);
}

RequestState start_gather_across(MPI_Comm comm, GivenItems mine, const PeerBuffers& all, int root, Caller caller) {
  return start_all_to_all(comm, gather_across(get(comm), mine.buffer, mine.count, mine.type, all, root), caller);
}

RequestState start_broadcast(MPI_Comm handle, GivenItems items, int root, Caller caller) {
  const Comm& comm = get(handle);
  const auto [buffer, count, type] = items;
  if (comm.is_inter()) return start_scatter_across(handle, whole_buffer(buffer, count, type), items, root, caller);
  const auto data = hold_buffers(MessageBuffer(), MessageBuffer(buffer, count, type), !is_root(comm, root));
  if (!data->is_received) data->in.pack();
  return finishing(handle, data, comm.all.start_broadcast(data->in.view(), root, caller));
}

RequestState start_gather(MPI_Comm handle, GivenItems out, GivenItems in, int root, Caller caller) {
  const Comm& comm = get(handle);
  if (comm.is_inter()) return start_gather_across(handle, out, in.as_equal_parts(), root, caller);
  const bool at_root = is_root(comm, root);
  const auto data =
      hold_buffers(out.as_own(comm, in.as_equal_parts(), at_root), at_root ? in.for_every_rank(comm) : MessageBuffer());
  return finishing(handle, data, comm.all.start_gather(data->out.pack(), data->in.view(), root, caller));
}

RequestState start_gatherv(MPI_Comm handle, GivenItems out, const PeerBuffers& in, int root, Caller caller) {
  const Comm& comm = get(handle);
  if (comm.is_inter()) return start_gather_across(handle, out, in, root, caller);
  const bool at_root = is_root(comm, root);
  const auto data = hold_buffers(out.as_own(comm, in, at_root), at_root ? BlockedBuffer(comm, in) : BlockedBuffer());
  return finishing(handle, data,
                   comm.all.start_gatherv(data->out.pack(), data->in.bytes(), data->in.blocks(), root, caller));
}

RequestState start_scatter(MPI_Comm handle, GivenItems out, GivenItems in, int root, Caller caller) {
  const Comm& comm = get(handle);
  if (comm.is_inter()) return start_scatter_across(handle, out.as_equal_parts(), in, root, caller);
  const bool at_root = is_root(comm, root);
  const auto data = hold_buffers(at_root ? out.for_every_rank(comm) : MessageBuffer(),
                                 in.as_own(comm, out.as_equal_parts(), at_root), in.buffer != MPI_IN_PLACE);
  return finishing(handle, data, comm.all.start_scatter(data->out.pack(), data->in.view(), root, caller));
}

RequestState start_scatterv(MPI_Comm handle, const PeerBuffers& out, GivenItems in, int root, Caller caller) {
  const Comm& comm = get(handle);
  if (comm.is_inter()) return start_scatter_across(handle, out, in, root, caller);
  const bool at_root = is_root(comm, root);
  const auto data = hold_buffers(at_root ? BlockedBuffer(comm, out) : BlockedBuffer(), in.as_own(comm, out, at_root),
                                 in.buffer != MPI_IN_PLACE);
  return finishing(handle, data,
                   comm.all.start_scatterv(data->out.pack(), data->out.blocks(), data->in.view(), root, caller));
}

RequestState start_allgatherv(MPI_Comm handle, GivenItems out, const PeerBuffers& in, Caller caller) {
  const Comm& comm = get(handle);
  if (comm.is_inter())
    return start_all_to_all(handle, {comm, whole_buffer(out.buffer, out.count, out.type), in}, caller);
  const auto data = hold_buffers(out.as_own(comm, in), BlockedBuffer(comm, in));
  return finishing(handle, data,
                   comm.all.start_allgatherv(data->out.pack(), data->in.bytes(), data->in.blocks(), caller));
}

RequestState start_allgather(MPI_Comm handle, GivenItems out, GivenItems in, Caller caller) {
  const Comm& comm = get(handle);
  if (comm.is_inter()) return start_allgatherv(handle, out, in.as_equal_parts(), caller);
  const auto data = hold_buffers(out.as_own(comm, in.as_equal_parts()), in.for_every_rank(comm));
  return finishing(handle, data, comm.all.start_allgather(data->out.pack(), data->in.view(), caller));
}

/// `out` counts only if `buffer`, which holds it, is not MPI_IN_PLACE.
RequestState start_alltoallv(MPI_Comm comm, const void* buffer, const PeerBuffers& out, const PeerBuffers& in,
                             Caller caller) {
  const PeerBuffers as_they_are = [&](int peer) { return in(peer).snapshot(); };
  return start_all_to_all(comm, {get(comm), buffer == MPI_IN_PLACE ? as_they_are : out, in}, caller);
}

RequestState start_alltoall(MPI_Comm handle, GivenItems out, GivenItems in, Caller caller) {
  const Comm& comm = get(handle);
  if (comm.is_inter()) return start_all_to_all(handle, {comm, out.as_equal_parts(), in.as_equal_parts()}, caller);
  const auto data =
      hold_buffers(out.buffer == MPI_IN_PLACE ? in.for_every_rank(comm).snapshot() : out.for_every_rank(comm),
                   in.for_every_rank(comm));
  return finishing(handle, data, comm.all.start_alltoall(data->out.pack(), data->in.view(), caller));
}

/// A simulation that calls an MPI library has put off its ring.
void connect_all_pairs(MPI_Comm handle) { comm::Internals::connect_all_pairs(get(handle).all); }

}  // namespace

extern "C" {

int MPI_Barrier(MPI_Comm comm) {
  return call(comm, [&](Caller caller) { get(comm).all.barrier(caller); });
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return RequestState{.comm = comm, .request = get(comm).all.start_barrier(caller)};
  });
}

// A short broadcast would show the time that it takes to keep its buffer for a request.
int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    if (comm.is_inter()) return start_broadcast(handle, {buffer, count, type}, root, caller).complete(caller);
    const MessageBuffer data(buffer, count, type);
    if (is_root(comm, root)) data.pack();
    comm.all.broadcast(data.view(), root, caller);
    if (!is_root(comm, root)) data.unpack();
  });
}

int MPI_Ibcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request,
                          [&](Caller caller) { return start_broadcast(comm, {buffer, count, type}, root, caller); });
}

int MPI_Gather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
               int root, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_gather(comm, {out, out_count, out_type}, {in, in_count, in_type}, root, caller);
  });
}

int MPI_Igather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                int root, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_gather(comm, {out, out_count, out_type}, {in, in_count, in_type}, root, caller);
  });
}

int MPI_Gatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int* in_counts,
                const int* in_offsets, MPI_Datatype in_type, int root, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_gatherv(comm, {out, out_count, out_type}, listed_parts(in, in_counts, in_offsets, in_type), root,
                         caller);
  });
}

int MPI_Igatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int* in_counts,
                 const int* in_offsets, MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_gatherv(comm, {out, out_count, out_type}, listed_parts(in, in_counts, in_offsets, in_type), root,
                         caller);
  });
}

int MPI_Scatter(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                int root, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_scatter(comm, {out, out_count, out_type}, {in, in_count, in_type}, root, caller);
  });
}

int MPI_Iscatter(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                 int root, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_scatter(comm, {out, out_count, out_type}, {in, in_count, in_type}, root, caller);
  });
}

int MPI_Scatterv(const void* out, const int* out_counts, const int* out_offsets, MPI_Datatype out_type, void* in,
                 int in_count, MPI_Datatype in_type, int root, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_scatterv(comm, listed_parts(out, out_counts, out_offsets, out_type), {in, in_count, in_type}, root,
                          caller);
  });
}

int MPI_Iscatterv(const void* out, const int* out_counts, const int* out_offsets, MPI_Datatype out_type, void* in,
                  int in_count, MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_scatterv(comm, listed_parts(out, out_counts, out_offsets, out_type), {in, in_count, in_type}, root,
                          caller);
  });
}

int MPI_Allgather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                  MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_allgather(comm, {out, out_count, out_type}, {in, in_count, in_type}, caller);
  });
}

int MPI_Iallgather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                   MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_allgather(comm, {out, out_count, out_type}, {in, in_count, in_type}, caller);
  });
}

int MPI_Allgatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int* in_counts,
                   const int* in_offsets, MPI_Datatype in_type, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_allgatherv(comm, {out, out_count, out_type}, listed_parts(in, in_counts, in_offsets, in_type), caller);
  });
}

int MPI_Iallgatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int* in_counts,
                    const int* in_offsets, MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_allgatherv(comm, {out, out_count, out_type}, listed_parts(in, in_counts, in_offsets, in_type), caller);
  });
}

int MPI_Alltoall(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                 MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    connect_all_pairs(comm);
    return start_alltoall(comm, {out, out_count, out_type}, {in, in_count, in_type}, caller);
  });
}

int MPI_Ialltoall(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                  MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_alltoall(comm, {out, out_count, out_type}, {in, in_count, in_type}, caller);
  });
}

int MPI_Alltoallv(const void* out, const int* out_counts, const int* out_offsets, MPI_Datatype out_type, void* in,
                  const int* in_counts, const int* in_offsets, MPI_Datatype in_type, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    connect_all_pairs(comm);
    return start_alltoallv(comm, out, listed_parts(out, out_counts, out_offsets, out_type),
                           listed_parts(in, in_counts, in_offsets, in_type), caller);
  });
}

int MPI_Ialltoallv(const void* out, const int* out_counts, const int* out_offsets, MPI_Datatype out_type, void* in,
                   const int* in_counts, const int* in_offsets, MPI_Datatype in_type, MPI_Comm comm,
                   MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_alltoallv(comm, out, listed_parts(out, out_counts, out_offsets, out_type),
                           listed_parts(in, in_counts, in_offsets, in_type), caller);
  });
}

int MPI_Alltoallw(const void* out, const int* out_counts, const int* out_offsets, const MPI_Datatype* out_types,
                  void* in, const int* in_counts, const int* in_offsets, const MPI_Datatype* in_types, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    connect_all_pairs(comm);
    return start_alltoallv(comm, out, typed_parts(out, out_counts, out_offsets, out_types),
                           typed_parts(in, in_counts, in_offsets, in_types), caller);
  });
}

int MPI_Ialltoallw(const void* out, const int* out_counts, const int* out_offsets, const MPI_Datatype* out_types,
                   void* in, const int* in_counts, const int* in_offsets, const MPI_Datatype* in_types, MPI_Comm comm,
                   MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_alltoallv(comm, out, typed_parts(out, out_counts, out_offsets, out_types),
                           typed_parts(in, in_counts, in_offsets, in_types), caller);
  });
}

}  // extern "C"
}  // namespace rondo::mpi
