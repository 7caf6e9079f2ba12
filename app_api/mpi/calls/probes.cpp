// Probes, and receives of the messages that they have matched.

#include "app_api/mpi/objects/call.hpp"
#include "app_api/mpi/transfers/point_to_point_call.hpp"

namespace rondo::mpi {
namespace {

/// If `message_handle` is given, no other receive can then match the message.
bool probe(bool blocks, int from, int tag, MPI_Comm handle, MPI_Message* message_handle, MPI_Status* status,
           Caller caller) {
  const Comm& comm = get(handle);
  const std::optional<MPI_Status> found = PointToPointCall(Mode::receive, comm, from, tag).probe(blocks, caller);
  if (!found) return false;
  report(*found, status);
  if (message_handle != nullptr && from == MPI_PROC_NULL) {
    *message_handle = MPI_MESSAGE_NO_PROC;
  } else if (message_handle != nullptr) {
    const auto bytes = std::make_shared<std::vector<std::byte>>(found->rondo_bytes);
    Request request = comm.all.start_receive(*bytes, comm.first_peer + found->MPI_SOURCE, found->MPI_TAG, caller);
    *message_handle = session().messages.add({handle, comm.first_peer, bytes, std::move(request)});
  }
  return true;
}

RequestState take_matched(MessageBuffer data, MPI_Message& message) {
  if (message == MPI_MESSAGE_NO_PROC) {
    message = MPI_MESSAGE_NULL;
    return {.outcome = proc_null_status};
  }
  MatchedMessage matched = std::move(session().messages[message]);
  session().messages.remove(message);
  const auto deliver = [bytes = matched.bytes, room = std::make_shared<MessageBuffer>(std::move(data))] {
    if (bytes->size() > room->size()) {
      refuse(MPI_ERR_TRUNCATE, "receive mismatch: the message has {} bytes, and the buffer {}", bytes->size(),
             room->size());
    }
    room->fill_from(*bytes);
  };
  return {.comm = matched.comm,
          .first_peer = matched.first_peer,
          .on_completion = deliver,
          .request = std::move(matched.request)};
}

}  // namespace

extern "C" {

int MPI_Probe(int from, int tag, MPI_Comm comm, MPI_Status* status) {
  return call(comm, [&](Caller caller) { probe(true, from, tag, comm, nullptr, status, caller); });
}

int MPI_Iprobe(int from, int tag, MPI_Comm comm, int* found, MPI_Status* status) {
  return call(comm, [&](Caller caller) {
    require_pointer(found, "flag");
    *found = probe(false, from, tag, comm, nullptr, status, caller);
  });
}

int MPI_Mprobe(int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  return call(comm, [&](Caller caller) {
    require_pointer(message, "message");
    probe(true, from, tag, comm, message, status, caller);
  });
}

int MPI_Improbe(int from, int tag, MPI_Comm comm, int* found, MPI_Message* message, MPI_Status* status) {
  return call(comm, [&](Caller caller) {
    require_pointer(found, "flag");
    require_pointer(message, "message");
    *found = probe(false, from, tag, comm, message, status, caller);
  });
}

int MPI_Mrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  return call([&](Caller caller) {
    require_pointer(message, "message");
    RequestState receive = take_matched({buffer, count, type}, *message);
    receive.complete(status, caller);
  });
}

int MPI_Imrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Request* request) {
  return call([&] {
    require_pointer(message, "message");
    require_pointer(request, "request");
    *request = session().requests.add(take_matched({buffer, count, type}, *message));
  });
}

}  // extern "C"
}  // namespace rondo::mpi
