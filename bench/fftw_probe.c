/* The time of one transform of a cube with FFTW-MPI: measured plans, a transposed spectrum, and the best of ten pairs
   of a forward and a backward one. Usage: fftw_probe N complex|real [PAIRS] */
#include <fftw3-mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  MPI_Comm world = MPI_COMM_WORLD;
  const ptrdiff_t n = strtol(argv[1], NULL, 10);
  const int is_real = strcmp(argv[2], "real") == 0;
  ptrdiff_t planes = 0;
  ptrdiff_t first = 0;
  const ptrdiff_t count =
      fftw_mpi_local_size_3d_transposed(n, n, is_real ? n / 2 + 1 : n, world, &planes, &first, &planes, &first);
  fftw_complex* x = fftw_alloc_complex(count);
  fftw_complex* y = fftw_alloc_complex(count);
  const unsigned there = FFTW_MEASURE | FFTW_MPI_TRANSPOSED_OUT;
  const unsigned back = FFTW_MEASURE | FFTW_MPI_TRANSPOSED_IN;
  fftw_plan forward = is_real ? fftw_mpi_plan_dft_r2c_3d(n, n, n, *x, y, world, there)
                              : fftw_mpi_plan_dft_3d(n, n, n, x, y, world, FFTW_FORWARD, there);
  fftw_plan backward = is_real ? fftw_mpi_plan_dft_c2r_3d(n, n, n, y, *x, world, back)
                               : fftw_mpi_plan_dft_3d(n, n, n, y, x, world, FFTW_BACKWARD, back);
  memset(x, 0, count * sizeof *x);

  const long pairs = argc > 3 ? strtol(argv[3], NULL, 10) : 10;
  double best = INFINITY;
  for (long trial = 0; trial < pairs; ++trial) {
    MPI_Barrier(world);
    const double start = MPI_Wtime();
    fftw_execute(forward);
    fftw_execute(backward);
    MPI_Barrier(world);
    best = fmin(best, MPI_Wtime() - start);
  }
  int rank = 0;
  MPI_Comm_rank(world, &rank);
  if (rank == 0) printf("transform %.3f ms\n", best / 2 * 1e3);
  return MPI_Finalize();
}
