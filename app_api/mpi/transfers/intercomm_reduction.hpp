#pragma once

#include <vector>

#include "app_api/mpi/objects/comm.hpp"
#include "app_api/mpi/objects/message_buffer.hpp"
#include "app_api/mpi/transfers/reduce_operation.hpp"

namespace rondo::mpi {

/// Gives each group of an intercommunicator the reduction of the other's items. It is a single allreduce over both, of
/// an element that has a slot for each group, so it can run in the background.
class IntercommReduction {
 public:
  IntercommReduction(const Comm& comm, const void* items, MPI_Count count, MPI_Datatype type, MPI_Op op);

  /// This object must outlive the request.
  Request start(Caller caller);
  /// The result is packed, and is there once the request has completed.
  comm::ConstBytes result() const { return {element_.data() + slot_at(1 - own_group_), bytes_}; }

 private:
  /// The element starts with a byte for each group, which is set if its slot is filled.
  std::size_t slot_at(int group) const;
  static detail::Reduction::Apply combine_slots;

  Communicator both_;
  int own_group_;
  ReduceOperation operation_;
  std::size_t bytes_ = 0;
  std::vector<std::byte> element_;
};

}  // namespace rondo::mpi
