// Handles as integers, which libraries that also have a Fortran interface convert to and from.

#include "app_api/mpi/objects/handle_table.hpp"

namespace rondo::mpi {

extern "C" {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define RONDO_CONVERT(kind, Handle)                                \
  MPI_Fint kind##_c2f(Handle handle) { return number_of(handle); } \
  Handle kind##_f2c(MPI_Fint number) { return handle_for<Handle>(number); }
// NOLINTEND(bugprone-macro-parentheses)

RONDO_CONVERT(MPI_Comm, MPI_Comm)
RONDO_CONVERT(MPI_Errhandler, MPI_Errhandler)
RONDO_CONVERT(MPI_File, MPI_File)
RONDO_CONVERT(MPI_Group, MPI_Group)
RONDO_CONVERT(MPI_Info, MPI_Info)
RONDO_CONVERT(MPI_Message, MPI_Message)
RONDO_CONVERT(MPI_Op, MPI_Op)
RONDO_CONVERT(MPI_Request, MPI_Request)
RONDO_CONVERT(MPI_Type, MPI_Datatype)
RONDO_CONVERT(MPI_Win, MPI_Win)
#undef RONDO_CONVERT

}  // extern "C"
}  // namespace rondo::mpi
