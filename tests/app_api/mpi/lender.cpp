// A program on Rondo's own API that hands a communicator to code written for MPI.

#include <cstdio>

#include <rondo/mpi.hpp>
#include <rondo/runtime.hpp>

namespace {

int sum_as_a_library_would(MPI_Comm given, int mine) {
  int initialised = 0;
  MPI_Initialized(&initialised);
  if (initialised == 0) return -1;
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(given, &own);
  MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_INT, MPI_SUM, own);
  MPI_Comm_free(&own);
  return mine;
}

}  // namespace

int main() {
  return rondo::run_rank([](rondo::Runtime& runtime) {
    const int rank = runtime.world().rank();
    MPI_Comm half = rondo::to_mpi(runtime.world().split(rank % 2));
    const std::vector<int> sums = runtime.world().allgather(sum_as_a_library_would(half, rank));
    MPI_Comm_free(&half);
    if (rank == 0) std::printf("%d %d\n", sums[0], sums[1]);
  });
}
