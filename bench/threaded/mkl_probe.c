/* The time of one complex transform of a cube with MKL, in place, taken as bench/fftw_probe.c takes it.
   Usage: MKL_NUM_THREADS=2 mkl_probe N */
#include <math.h>
#include <mkl_dfti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const MKL_LONG n = strtol(argv[1], NULL, 10);
  const MKL_LONG sizes[3] = {n, n, n};
  DFTI_DESCRIPTOR_HANDLE plan = NULL;
  if (DftiCreateDescriptor(&plan, DFTI_DOUBLE, DFTI_COMPLEX, 3, sizes) || DftiCommitDescriptor(plan)) return 1;
  const size_t bytes = n * n * n * 2 * sizeof(double);
  double* x = memset(aligned_alloc(4096, bytes), 0, bytes);

  double best = INFINITY;
  for (int trial = 0; trial < 10; ++trial) {
    const double start = now_ms();
    DftiComputeForward(plan, x);
    DftiComputeBackward(plan, x);
    best = fmin(best, now_ms() - start);
  }
  printf("transform %.3f ms\n", best / 2);
}
