// The calls that Rondo lacks.

#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

MpiError lack_of(const char* family) {
  return {MPI_ERR_UNSUPPORTED_OPERATION,
          fmt::format("this call is not supported: Rondo's subset of MPI has no {}", family)};
}

/// The standard lets errors of files return by default. Programs count on MPI-IO to be there and seldom check, so they
/// would lose their output in silence. The communicator's handler therefore applies until the program sets one.
MPI_Errhandler handler_of_files() { return open_session != nullptr ? session().file_error_handler : nullptr; }

}  // namespace

extern "C" {

#define RONDO_LACK(name, comm, parameters, family, handler)                                         \
  int name parameters {                                                                             \
    return raise_error(lack_of(family), comm, #name, Caller(__builtin_return_address(0)), handler); \
  }
#define RONDO_LACK_ONE_SIDED(...) RONDO_LACK(__VA_ARGS__, "one-sided communication", nullptr)
#define RONDO_LACK_IO(...) RONDO_LACK(__VA_ARGS__, "MPI-IO", handler_of_files())
#define RONDO_LACK_OTHER(...) RONDO_LACK(__VA_ARGS__, "such call", nullptr)

RONDO_MPI_ONE_SIDED(RONDO_LACK_ONE_SIDED)
RONDO_MPI_IO(RONDO_LACK_IO)
RONDO_MPI_OTHERS(RONDO_LACK_OTHER)

}  // extern "C"
}  // namespace rondo::mpi
