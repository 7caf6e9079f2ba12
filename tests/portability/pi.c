/* Computes pi by the midpoint rule. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const int intervals = 100000;
  int rank, size;
  double part = 0, pi;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = rank; i < intervals; i += size) {
    const double x = (i + 0.5) / intervals;
    part += 4 / (1 + x * x) / intervals;
  }
  MPI_Reduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%d ranks make pi %.9f\n", size, pi);
  return MPI_Finalize();
}
