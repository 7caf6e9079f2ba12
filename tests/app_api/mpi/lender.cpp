// A program on Rondo's own API that hands a communicator to code written for MPI. Where the framework is built, it is a
// simulation.

#include <cstdio>

#include <rondo/mpi.hpp>
#include <rondo/runtime.hpp>

#ifdef LENDER_IS_SIMULATION
#include <rondo/job.hpp>
#endif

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

void lend_half(const rondo::Communicator& world) {
  MPI_Comm half = rondo::to_mpi(world.split(world.rank() % 2));
  const std::vector<int> sums = world.allgather(sum_as_a_library_would(half, world.rank()));
  MPI_Comm_free(&half);
  if (world.rank() == 0) std::printf("sums %d %d\n", sums[0], sums[1]);
}

}  // namespace

#ifdef LENDER_IS_SIMULATION
int main(int argc, char** argv) {
  return rondo::run(argc, argv, [](rondo::Job& job) { lend_half(job.world()); });
}
#else
int main() {
  return rondo::run_rank([](rondo::Runtime& runtime) { lend_half(runtime.world()); });
}
#endif
