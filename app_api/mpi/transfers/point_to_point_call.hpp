#pragma once

#include "app_api/mpi/objects/comm.hpp"
#include "app_api/mpi/objects/request_state.hpp"
#include "comm/messages/receive_mismatch.hpp"

namespace rondo::mpi {

enum class Mode { standard, synchronous, buffered, receive };

/// This rank's end of a message, with its arguments checked.
class PointToPointCall {
 public:
  PointToPointCall(Mode mode, const Comm& comm, int peer, int tag) : mode_(mode), comm_(comm), peer_(peer), tag_(tag) {
    const bool receives = mode == Mode::receive;
    if (tag < 0 && (!receives || tag != MPI_ANY_TAG)) refuse(MPI_ERR_TAG, "the tag {} is negative", tag);
    if (peer == MPI_PROC_NULL || (receives && peer == MPI_ANY_SOURCE)) return;
    peer_ = comm.locate(peer, receives ? "source" : "destination");
  }

  void send(const MessageBuffer& data, Caller caller) const;
  [[gnu::always_inline]] void receive(const MessageBuffer& data, MPI_Status* status, Caller caller) const {
    if (is_proc_null()) return report(proc_null_status, status);
    try {
      const Status message = comm_.all.receive(data.view(), peer_, tag_, caller);
      data.unpack(message.bytes);
      report(status_of(message, comm_.first_peer), status);
    } catch (const comm::ReceiveMismatch& mismatch) {
      report(status_of(mismatch.message, comm_.first_peer), status);
      throw;
    }
  }

  /// Starts to send or receive `pending.data`.
  void start(RequestState& pending, Caller caller) const;
  std::optional<MPI_Status> probe(bool blocks, Caller caller) const;

 private:
  bool is_proc_null() const { return peer_ == MPI_PROC_NULL; }

  Mode mode_;
  const Comm& comm_;
  /// This is a rank of `comm_.all`.
  int peer_;
  int tag_;
};

}  // namespace rondo::mpi
