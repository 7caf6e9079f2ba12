#pragma once

#include "app_api/mpi/comm.hpp"
#include "app_api/mpi/pending.hpp"

namespace rondo::mpi {

enum class Mode { standard, synchronous, buffered, receive };

/// This rank's end of a message, with its arguments checked.
class Leg {
 public:
  Leg(Mode mode, const Comm& comm, int peer, int tag) : mode_(mode), comm_(comm), peer_(peer), tag_(tag) {
    const bool receives = mode == Mode::receive;
    if (tag < 0 && !(receives && tag == MPI_ANY_TAG)) refuse(MPI_ERR_TAG, "the tag {} is negative", tag);
    if (peer == MPI_PROC_NULL || (receives && peer == MPI_ANY_SOURCE)) return;
    peer_ = comm.locate(peer, receives ? "source" : "destination");
  }

  bool leads_nowhere() const { return peer_ == MPI_PROC_NULL; }

  void send(const Staged& data, Caller caller) const;
  void receive(const Staged& data, MPI_Status* status, Caller caller) const;
  /// Starts to send or receive `pending.data`.
  void start(Pending& pending, Caller caller) const;
  std::optional<MPI_Status> probe(bool blocks, Caller caller) const;

 private:
  void send_buffered(const Staged& data, Caller caller) const;

  Mode mode_;
  const Comm& comm_;
  /// In `comm_.all`.
  int peer_;
  int tag_;
};

}  // namespace rondo::mpi
