// Sends and receives.

#include "app_api/mpi/objects/call.hpp"
#include "app_api/mpi/transfers/point_to_point_call.hpp"

namespace rondo::mpi {
namespace {

MPI_Request start_new(Mode mode, MessageBuffer data, int peer, int tag, MPI_Comm comm, Caller caller) {
  RequestState pending{.comm = comm, .data = std::move(data)};
  PointToPointCall(mode, get(comm), peer, tag).start(pending, caller);
  return session().requests.add(std::move(pending));
}

MPI_Request prepare(Mode mode, MessageBuffer data, int peer, int tag, MPI_Comm comm) {
  [[maybe_unused]] const PointToPointCall checked(mode, get(comm), peer, tag);
  // The copy of the communicator outlives its handle.
  const auto restart = [=, kept = get(comm)](RequestState& self, Caller caller) {
    PointToPointCall(mode, kept, peer, tag).start(self, caller);
  };
  return session().requests.add({.comm = comm, .data = std::move(data), .restart = restart, .active = false});
}

void send_and_receive(const PointToPointCall& out, const MessageBuffer& outgoing, const PointToPointCall& in,
                      MessageBuffer incoming, MPI_Status* status, Caller caller) {
  RequestState receive{.data = std::move(incoming)};
  in.start(receive, caller);
  out.send(outgoing, caller);
  receive.complete(status, caller);
}

}  // namespace

extern "C" {

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm handle) {
  return call(handle, [&](Caller caller) {
    const Comm& comm = get(handle);
    // Each instruction before a send adds to its latency, so the usual case takes a short cut.
    if (SendView data; comm.has_peer(to) && tag >= 0 && view_if_plain(buffer, count, type, data)) [[likely]] {
      return comm.all.send(data, comm.first_peer + to, tag, caller);
    }
    PointToPointCall(Mode::standard, comm, to, tag).send({buffer, count, type}, caller);
  });
}

int MPI_Recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status) {
  return call(comm, [&](Caller caller) {
    PointToPointCall(Mode::receive, get(comm), from, tag).receive({buffer, count, type}, status, caller);
  });
}

int MPI_Ssend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return call(comm, [&](Caller caller) {
    PointToPointCall(Mode::synchronous, get(comm), to, tag).send({buffer, count, type}, caller);
  });
}

int MPI_Bsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return call(comm, [&](Caller caller) {
    PointToPointCall(Mode::buffered, get(comm), to, tag).send({buffer, count, type}, caller);
  });
}

int MPI_Rsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return call(comm, [&](Caller caller) {
    PointToPointCall(Mode::standard, get(comm), to, tag).send({buffer, count, type}, caller);
  });
}

int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  return call(comm, [&](Caller caller) {
    require_pointer(request, "request");
    *request = start_new(Mode::standard, {buffer, count, type}, to, tag, comm, caller);
  });
}

int MPI_Issend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  return call(comm, [&](Caller caller) {
    require_pointer(request, "request");
    *request = start_new(Mode::synchronous, {buffer, count, type}, to, tag, comm, caller);
  });
}

int MPI_Ibsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  return call(comm, [&](Caller caller) {
    require_pointer(request, "request");
    *request = start_new(Mode::buffered, {buffer, count, type}, to, tag, comm, caller);
  });
}

int MPI_Irsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  return call(comm, [&](Caller caller) {
    require_pointer(request, "request");
    *request = start_new(Mode::standard, {buffer, count, type}, to, tag, comm, caller);
  });
}

int MPI_Send_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  return call(comm, [&]() {
    require_pointer(request, "request");
    *request = prepare(Mode::standard, {buffer, count, type}, to, tag, comm);
  });
}

int MPI_Ssend_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  return call(comm, [&]() {
    require_pointer(request, "request");
    *request = prepare(Mode::synchronous, {buffer, count, type}, to, tag, comm);
  });
}

int MPI_Bsend_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  return call(comm, [&]() {
    require_pointer(request, "request");
    *request = prepare(Mode::buffered, {buffer, count, type}, to, tag, comm);
  });
}

int MPI_Rsend_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  return call(comm, [&]() {
    require_pointer(request, "request");
    *request = prepare(Mode::standard, {buffer, count, type}, to, tag, comm);
  });
}

int MPI_Irecv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request) {
  return call(comm, [&](Caller caller) {
    require_pointer(request, "request");
    *request = start_new(Mode::receive, {buffer, count, type}, from, tag, comm, caller);
  });
}

int MPI_Recv_init(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request) {
  return call(comm, [&] {
    require_pointer(request, "request");
    *request = prepare(Mode::receive, {buffer, count, type}, from, tag, comm);
  });
}

int MPI_Sendrecv(const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in, int in_count,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status* status) {
  return call(comm, [&](Caller caller) {
    send_and_receive({Mode::standard, get(comm), to, out_tag}, {out, out_count, out_type},
                     {Mode::receive, get(comm), from, in_tag}, {in, in_count, in_type}, status, caller);
  });
}

int MPI_Sendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag,
                         MPI_Comm comm, MPI_Status* status) {
  return call(comm, [&](Caller caller) {
    send_and_receive({Mode::standard, get(comm), to, out_tag}, MessageBuffer(buffer, count, type).snapshot(),
                     {Mode::receive, get(comm), from, in_tag}, {buffer, count, type}, status, caller);
  });
}

// A buffered send keeps its copy on the heap, so the program's buffer is only remembered, never used.

int MPI_Buffer_attach(void* buffer, int bytes) {
  return call([&] {
    require_array(buffer, bytes, "buffer");
    session().attached_buffer = {static_cast<std::byte*>(buffer), checked_count(bytes)};
  });
}

int MPI_Buffer_detach(void* pointer, int* bytes) {
  return call([&] {
    require_pointer(pointer, "buffer");
    require_pointer(bytes, "size");
    const std::span<std::byte> buffer = std::exchange(session().attached_buffer, {});
    *static_cast<void**>(pointer) = buffer.data();
    *bytes = buffer.size();
  });
}

}  // extern "C"
}  // namespace rondo::mpi
