// Lets a program or a profiler define any MPI function itself, and reach Rondo's by the name with a P in front.

#include <mpi.h>

// An alias must be in the object that defines its target, and this library is one object.
namespace rondo::mpi {
extern "C" {

#define RONDO_MPI_FUNCTION(result, name, parameters) \
  [[gnu::weak]] result name parameters;              \
  [[gnu::alias(#name)]] result P##name parameters;
#include <rondo/mpi/functions.h>
#undef RONDO_MPI_FUNCTION

}  // extern "C"
}  // namespace rondo::mpi
