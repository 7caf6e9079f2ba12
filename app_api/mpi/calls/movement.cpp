// The collectives that move data without computing.

#include "app_api/mpi/objects/call.hpp"
#include "app_api/mpi/transfers/peer_buffers.hpp"

namespace rondo::mpi {
namespace {

bool is_root(const Comm& comm, int root) { return comm.locate_root(root) == comm.all.rank(); }

/// Returns a rank's own data, which with MPI_IN_PLACE is its block of the larger buffer.
MessageBuffer own_data(const void* buffer, int count, MPI_Datatype type, const Comm& comm, const PeerBuffers& all,
                       bool has_all = true) {
  return buffer == MPI_IN_PLACE && has_all ? all(comm.all.rank()) : MessageBuffer(buffer, count, type);
}

MessageBuffer for_every_rank(const void* buffer, int count, MPI_Datatype type, const Comm& comm) {
  return {buffer, MPI_Count{count} * comm.peers, type};
}

/// `out` counts only if the data is not in place.
void all_to_all(const Comm& comm, bool in_place, const PeerBuffers& out, const PeerBuffers& in, Caller caller) {
  if (!in_place) return AllToAll(comm, out, in).run(caller);
  AllToAll(comm, [&](int peer) { return in(peer).snapshot(); }, in).run(caller);
}

RequestState start_broadcast(MPI_Comm handle, void* buffer, int count, MPI_Datatype type, int root, Caller caller) {
  const Comm& comm = get(handle);
  if (comm.is_inter()) {
    const auto exchange =
        std::make_shared<AllToAll>(scatter_across(comm, whole_buffer(buffer, count, type), buffer, count, type, root));
    return {.comm = handle, .on_completion = [exchange] { exchange->finish(); }, .request = exchange->start(caller)};
  }
  const bool sends = is_root(comm, root);
  const auto data = std::make_shared<MessageBuffer>(buffer, count, type);
  if (sends) data->pack();
  const auto deliver = [=] {
    if (!sends) data->unpack();
  };
  return {.comm = handle, .on_completion = deliver, .request = comm.all.start_broadcast(data->view(), root, caller)};
}

}  // namespace

extern "C" {

int MPI_Barrier(MPI_Comm comm) {
  return call(comm, [&](Caller caller) { get(comm).all.barrier(caller); });
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  return call(comm, [&](Caller caller) {
    require_pointer(request, "request");
    *request = session().requests.add({.comm = comm, .request = get(comm).all.start_barrier(caller)});
  });
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    if (comm.is_inter())
      return scatter_across(comm, whole_buffer(buffer, count, type), buffer, count, type, root).run(caller);
    const MessageBuffer data(buffer, count, type);
    if (is_root(comm, root)) data.pack();
    comm.all.broadcast(data.view(), root, caller);
    if (!is_root(comm, root)) data.unpack();
  });
}

int MPI_Ibcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm handle, MPI_Request* request) {
  return call(handle, [&](Caller caller) {
    require_pointer(request, "request");
    *request = session().requests.add(start_broadcast(handle, buffer, count, type, root, caller));
  });
}

int MPI_Gather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
               int root, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    const PeerBuffers parts = equal_parts(in, in_count, in_type);
    if (comm.is_inter()) return gather_across(comm, out, out_count, out_type, parts, root).run(caller);
    const MessageBuffer mine = own_data(out, out_count, out_type, comm, parts, is_root(comm, root));
    const MessageBuffer all = is_root(comm, root) ? for_every_rank(in, in_count, in_type, comm) : MessageBuffer();
    comm.all.gather(mine.pack(), all.view(), root, caller);
    all.unpack();
  });
}

int MPI_Gatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int* in_counts,
                const int* in_offsets, MPI_Datatype in_type, int root, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    const PeerBuffers parts = listed_parts(in, in_counts, in_offsets, in_type);
    if (comm.is_inter()) return gather_across(comm, out, out_count, out_type, parts, root).run(caller);
    const MessageBuffer mine = own_data(out, out_count, out_type, comm, parts, is_root(comm, root));
    const BlockedBuffer all = is_root(comm, root) ? BlockedBuffer(comm, parts) : BlockedBuffer();
    comm.all.gatherv(mine.pack(), all.bytes(), all.blocks(), root, caller);
    all.unpack();
  });
}

int MPI_Scatter(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                int root, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    const PeerBuffers parts = equal_parts(out, out_count, out_type);
    if (comm.is_inter()) return scatter_across(comm, parts, in, in_count, in_type, root).run(caller);
    const MessageBuffer mine = own_data(in, in_count, in_type, comm, parts, is_root(comm, root));
    const MessageBuffer all = is_root(comm, root) ? for_every_rank(out, out_count, out_type, comm) : MessageBuffer();
    comm.all.scatter(all.pack(), mine.view(), root, caller);
    if (in != MPI_IN_PLACE) mine.unpack();
  });
}

int MPI_Scatterv(const void* out, const int* out_counts, const int* out_offsets, MPI_Datatype out_type, void* in,
                 int in_count, MPI_Datatype in_type, int root, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    const PeerBuffers parts = listed_parts(out, out_counts, out_offsets, out_type);
    if (comm.is_inter()) return scatter_across(comm, parts, in, in_count, in_type, root).run(caller);
    const MessageBuffer mine = own_data(in, in_count, in_type, comm, parts, is_root(comm, root));
    const BlockedBuffer all = is_root(comm, root) ? BlockedBuffer(comm, parts) : BlockedBuffer();
    comm.all.scatterv(all.pack(), all.blocks(), mine.view(), root, caller);
    if (in != MPI_IN_PLACE) mine.unpack();
  });
}

int MPI_Allgather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                  MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    const PeerBuffers parts = equal_parts(in, in_count, in_type);
    if (comm.is_inter()) return AllToAll(comm, whole_buffer(out, out_count, out_type), parts).run(caller);
    const MessageBuffer all = for_every_rank(in, in_count, in_type, comm);
    comm.all.allgather(own_data(out, out_count, out_type, comm, parts).pack(), all.view(), caller);
    all.unpack();
  });
}

int MPI_Allgatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int* in_counts,
                   const int* in_offsets, MPI_Datatype in_type, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    const PeerBuffers parts = listed_parts(in, in_counts, in_offsets, in_type);
    if (comm.is_inter()) return AllToAll(comm, whole_buffer(out, out_count, out_type), parts).run(caller);
    const BlockedBuffer all(comm, parts);
    comm.all.allgatherv(own_data(out, out_count, out_type, comm, parts).pack(), all.bytes(), all.blocks(), caller);
    all.unpack();
  });
}

int MPI_Alltoall(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                 MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    if (comm.is_inter()) {
      return AllToAll(comm, equal_parts(out, out_count, out_type), equal_parts(in, in_count, in_type)).run(caller);
    }
    const MessageBuffer incoming = for_every_rank(in, in_count, in_type, comm);
    const MessageBuffer outgoing =
        out == MPI_IN_PLACE ? incoming.snapshot() : for_every_rank(out, out_count, out_type, comm);
    comm.all.alltoall(outgoing.pack(), incoming.view(), caller);
    incoming.unpack();
  });
}

int MPI_Alltoallv(const void* out, const int* out_counts, const int* out_offsets, MPI_Datatype out_type, void* in,
                  const int* in_counts, const int* in_offsets, MPI_Datatype in_type, MPI_Comm comm) {
  return call(comm, [&](Caller caller) {
    all_to_all(get(comm), out == MPI_IN_PLACE, listed_parts(out, out_counts, out_offsets, out_type),
               listed_parts(in, in_counts, in_offsets, in_type), caller);
  });
}

int MPI_Alltoallw(const void* out, const int* out_counts, const int* out_offsets, const MPI_Datatype* out_types,
                  void* in, const int* in_counts, const int* in_offsets, const MPI_Datatype* in_types, MPI_Comm comm) {
  return call(comm, [&](Caller caller) {
    all_to_all(get(comm), out == MPI_IN_PLACE, typed_parts(out, out_counts, out_offsets, out_types),
               typed_parts(in, in_counts, in_offsets, in_types), caller);
  });
}

}  // extern "C"
}  // namespace rondo::mpi
