// The calls that Rondo lacks.

#include "app_api/mpi/call.hpp"
#include "comm/place.hpp"

namespace rondo::mpi {
namespace {

[[noreturn]] void lack(const char* function, const char* family, const void* return_address) {
  end_job(fmt::format("{} at {} is not supported: Rondo's subset of MPI has no {}", function,
                      comm::place_of(Caller(return_address)), family));
}

}  // namespace

extern "C" {

#define RONDO_LACK(name, family) \
  int name(...) { lack(#name, family, __builtin_return_address(0)); }
#define RONDO_LACK_ONE_SIDED(name) RONDO_LACK(name, "one-sided communication")
#define RONDO_LACK_IO(name) RONDO_LACK(name, "MPI-IO")
#define RONDO_LACK_OTHER(name) RONDO_LACK(name, "such call")

RONDO_MPI_ONE_SIDED(RONDO_LACK_ONE_SIDED)
RONDO_MPI_IO(RONDO_LACK_IO)
RONDO_MPI_OTHERS(RONDO_LACK_OTHER)

}  // extern "C"
}  // namespace rondo::mpi
