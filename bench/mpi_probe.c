/* The work of `rondo bench` and more, for any MPI. Usage: mpi_probe pair|crowd|collectives|memory|hello.
 * Prints "name value unit". */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;
static char *out, *in;
static MPI_Comm comm;

static int ascending(const void* a, const void* b) {
  double d = *(double*)a - *(double*)b;
  return (d > 0) - (d < 0);
}

/* Median over 7 batches of the slowest rank's seconds per call; batches are sized to about 50 ms. */
static double seconds_per(void (*op)(int), int bytes) {
  double batch[7];
  int calls = 1;
  for (int i = -1; i < 7;) {
    MPI_Barrier(comm);
    double t = MPI_Wtime();
    for (int k = 0; k < calls; k++) op(bytes);
    t = MPI_Wtime() - t;
    MPI_Allreduce(MPI_IN_PLACE, &t, 1, MPI_DOUBLE, MPI_MAX, comm);
    if (i < 0 && t < 0.05) {
      calls *= 2;
      continue;
    }
    if (i >= 0) batch[i] = t / calls;
    i++;
  }
  qsort(batch, 7, sizeof *batch, ascending);
  return batch[3];
}

static void pingpong(int n) {
  if (rank == 0) MPI_Send(out, n, MPI_BYTE, 1, 0, comm);
  MPI_Recv(in, n, MPI_BYTE, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(out, n, MPI_BYTE, 0, 0, comm);
}
static void window(int n) {
  MPI_Request r[64];
  for (int i = 0; i < 64; i++)
    rank ? MPI_Irecv(in + i * n, n, MPI_BYTE, 0, 0, comm, r + i)
         : MPI_Isend(out + i * n, n, MPI_BYTE, 1, 0, comm, r + i);
  MPI_Waitall(64, r, MPI_STATUSES_IGNORE);
  rank ? MPI_Send(out, 0, MPI_BYTE, 0, 1, comm) : MPI_Recv(in, 0, MPI_BYTE, 1, 1, comm, MPI_STATUS_IGNORE);
}
static void allreduce(int n) { MPI_Allreduce(out, in, n / 8, MPI_DOUBLE, MPI_SUM, comm); }
static void alltoall(int n) { MPI_Alltoall(out, n, MPI_BYTE, in, n, MPI_BYTE, comm); }
static void allgather(int n) { MPI_Allgather(out, n, MPI_BYTE, in, n, MPI_BYTE, comm); }
static void reduce_scatter(int n) { MPI_Reduce_scatter_block(out, in, n / 8, MPI_DOUBLE, MPI_SUM, comm); }
/* The root moves on by a prime, so that no root runs ahead of the others with a stream of broadcasts. */
static void broadcast(int n) {
  static int root;
  root = (root + 7) % size;
  MPI_Bcast(in, n, MPI_BYTE, root, comm);
}
static void report(const char* name, double value, const char* unit) {
  if (!rank) printf("%s %.3f %s\n", name, value, unit);
}

/* What this process has written to, with its share of what it has in common with others. */
static double own_kibibytes(void) {
  FILE* file = fopen("/proc/self/smaps_rollup", "r");
  double total = 0;
  for (char line[256]; fgets(line, sizeof line, file);) {
    if (!strncmp(line, "Pss_Anon:", 9) || !strncmp(line, "Pss_Shmem:", 10))
      total += strtod(strchr(line, ':') + 1, NULL);
  }
  fclose(file);
  return total;
}

/* The mean over the ranks, once each has taken part in a reduction and heard from its neighbour. */
static void report_memory(void) {
  allreduce(8);
  MPI_Sendrecv(out, 4096, MPI_BYTE, (rank + 1) % size, 0, in, 4096, MPI_BYTE, MPI_ANY_SOURCE, 0, comm,
               MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
  double mean = own_kibibytes() / size;
  MPI_Allreduce(MPI_IN_PLACE, &mean, 1, MPI_DOUBLE, MPI_SUM, comm);
  if (!rank) printf("memory_per_rank %.0f KiB\n", mean);
}

/* A length is that of the whole buffer in an allreduce or broadcast, and otherwise of one rank's part. */
static void report_collectives(void) {
  if (size > 32) MPI_Abort(comm, 2);
  memset(out, 1, 1 << 23);
  memset(in, 1, 1 << 23);
  report("allreduce_8B", seconds_per(allreduce, 8) * 1e6, "us");
  report("allreduce_4MiB", seconds_per(allreduce, 4 << 20) * 1e6, "us");
  report("broadcast_8B", seconds_per(broadcast, 8) * 1e6, "us");
  report("broadcast_4MiB", seconds_per(broadcast, 4 << 20) * 1e6, "us");
  report("allgather_8B", seconds_per(allgather, 8) * 1e6, "us");
  report("allgather_256KiB", seconds_per(allgather, 256 << 10) * 1e6, "us");
  report("alltoall_8B", seconds_per(alltoall, 8) * 1e6, "us");
  report("alltoall_256KiB", seconds_per(alltoall, 256 << 10) * 1e6, "us");
  report("reduce_scatter_8B", seconds_per(reduce_scatter, 8) * 1e6, "us");
  report("reduce_scatter_256KiB", seconds_per(reduce_scatter, 256 << 10) * 1e6, "us");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  comm = MPI_COMM_WORLD;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const char* which = argc > 1 ? argv[1] : "hello";
  if (strcmp(which, "hello") != 0) {
    out = calloc(1 << 23, 1);
    in = calloc(1 << 23, 1);
  }
  if (!strcmp(which, "pair")) {
    memset(out, 0, 1 << 23);
    memset(in, 0, 1 << 23);
    report("latency_8B", seconds_per(pingpong, 8) / 2 * 1e6, "us");
    report("latency_4KiB", seconds_per(pingpong, 4096) / 2 * 1e6, "us");
    report("latency_64KiB", seconds_per(pingpong, 65536) / 2 * 1e6, "us");
    report("bandwidth_4MiB", (1 << 22) / (seconds_per(pingpong, 1 << 22) / 2) / 1e9, "GB/s");
    report("rate_8B", 64 / seconds_per(window, 8) / 1e6, "Mmsg/s");
    report("allreduce_8B", seconds_per(allreduce, 8) * 1e6, "us");
    report("allreduce_1MiB", seconds_per(allreduce, 1 << 20) * 1e6, "us");
  } else if (!strcmp(which, "crowd")) {
    memset(out, 0, size * 8192);
    report("allreduce_8B", seconds_per(allreduce, 8) * 1e6, "us");
    report("alltoall_8KiB", seconds_per(alltoall, 8192) * 1e6, "us");
  } else if (!strcmp(which, "collectives")) {
    report_collectives();
  } else if (!strcmp(which, "memory")) {
    report_memory();
  }
  MPI_Barrier(comm);
  return MPI_Finalize();
}
