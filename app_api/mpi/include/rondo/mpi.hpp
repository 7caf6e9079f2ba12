#pragma once

#include <mpi.h>

#include <rondo/communicator.hpp>

namespace rondo {

/// A handle by which an MPI library can use the communicator, with no call of `MPI_Init`. The two share their messages,
/// so pass `communicator.dup()` to a library that does not duplicate it itself. `MPI_Comm_free` gives the handle back.
MPI_Comm to_mpi(const Communicator& communicator);

}  // namespace rondo
