#include <complex.h>
#include <string.h>

#include "tour.h"

#define WORLD MPI_COMM_WORLD

enum { room = 4 * most_ranks * most_ranks };
static int out[room], in[room];
/* Rank i's share has i % 3 items, and the shares lie in reverse order with gaps. */
static int counts[most_ranks], offsets[most_ranks];

static void reset(void) {
  fill(out, room);
  memset(in, 0, sizeof in);
}

static void show(const char* what, const int* values) {
  note_ints(what, values, 3 * size);
  reset();
}

static void move_with_a_root(int root) {
  const int at_root = rank == root;
  EITHER(Bcast, Ibcast, out, 2, MPI_INT, root, WORLD);
  show("bcast", out);
  EITHER(Gather, Igather, out, 2, MPI_INT, in, 1, MPI_2INT, root, WORLD);
  show("gather", in);
  EITHER(Gather, Igather, at_root ? MPI_IN_PLACE : in, 2, MPI_INT, out, 2, MPI_INT, root, WORLD);
  show("gather in place", out);
  EITHER(Gatherv, Igatherv, out, counts[rank], MPI_INT, in, counts, offsets, MPI_INT, root, WORLD);
  show("gatherv", in);
  EITHER(Scatter, Iscatter, out, 2, MPI_INT, at_root ? MPI_IN_PLACE : in, 2, MPI_INT, root, WORLD);
  show("scatter in place", in);
  EITHER(Scatterv, Iscatterv, out, counts, offsets, MPI_INT, in, counts[rank], MPI_INT, root, WORLD);
  show("scatterv", in);
}

static void move_among_all(void) {
  EITHER(Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
  show("allgather", in);
  EITHER(Allgather, Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, 2, MPI_INT, WORLD);
  show("allgather in place", out);
  EITHER(Allgatherv, Iallgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, counts, offsets, MPI_INT, WORLD);
  show("allgatherv in place", out);
  EITHER(Alltoall, Ialltoall, out, 3, MPI_INT, in, 3, MPI_INT, WORLD);
  show("alltoall", in);
  EITHER(Alltoall, Ialltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, 2, MPI_INT, WORLD);
  show("alltoall in place", out);

  int mine[most_ranks], ones[most_ranks], byte_offsets[most_ranks];
  MPI_Datatype ints[most_ranks], spaced[most_ranks], every_other;
  MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  for (int i = 0; i < size; ++i) {
    mine[i] = counts[rank];
    ones[i] = 1;
    byte_offsets[i] = offsets[i] * (int)sizeof(int);
    ints[i] = MPI_2INT;
    spaced[i] = every_other;
  }
  EITHER(Alltoallv, Ialltoallv, out, counts, offsets, MPI_INT, in, mine, offsets, MPI_INT, WORLD);
  show("alltoallv", in);
  EITHER(Alltoallw, Ialltoallw, out, ones, byte_offsets, ints, in, ones, byte_offsets, spaced, WORLD);
  show("alltoallw", in);
  EITHER(Allgather, Iallgather, out, 2, MPI_INT, in, 1, every_other, WORLD);
  show("allgather with gaps", in);
  MPI_Type_free(&every_other);
}

static void reduce_with_predefined_operations(void) {
  const MPI_Op operations[] = {MPI_MAX, MPI_MIN,  MPI_SUM,  MPI_PROD, MPI_LAND,
                               MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR,  MPI_BXOR};
  for (int i = 0; i < 10; ++i) {
    const int mine[3] = {rank - 2, rank % 2, rank + 1};
    MPI_Allreduce(mine, in, 3, MPI_INT, operations[i], WORLD);
    unsigned char small = (unsigned char)(rank + 1);
    MPI_Allreduce(MPI_IN_PLACE, &small, 1, MPI_UNSIGNED_CHAR, operations[i], WORLD);
    note("operation %d: %d %d %d %d", i, in[0], in[1], in[2], small);
  }
  double complex turn = rank + I;
  MPI_Allreduce(MPI_IN_PLACE, &turn, 1, MPI_C_DOUBLE_COMPLEX, MPI_PROD, WORLD);
  note("complex %g %g", creal(turn), cimag(turn));

  struct {
    double value;
    int at;
  } pairs[2] = {{rank % 3, rank}, {-(rank % 2), rank}}, least[2], most[2];
  MPI_Allreduce(pairs, least, 2, MPI_DOUBLE_INT, MPI_MINLOC, WORLD);
  MPI_Allreduce(pairs, most, 2, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
  for (int i = 0; i < 2; ++i) note("%g at %d to %g at %d", least[i].value, least[i].at, most[i].value, most[i].at);
  reset();
}

/* An item is the map x -> item[0] * x + item[2], with a gap between the two. Composing them does not commute. */
static void compose(void* first, void* then, int* count, MPI_Datatype* type) {
  (void)type;
  const int* a = first;
  int* b = then;
  for (int i = 0; i < 3 * *count; i += 3) {
    b[i + 2] = (b[i] * a[i + 2] + b[i + 2]) % 10007;
    b[i] = b[i] * a[i] % 10007;
  }
}

static void reduce_in_each_way(MPI_Datatype type, MPI_Op op) {
  EITHER(Reduce, Ireduce, out, in, 1, type, op, size - 1, WORLD);
  show("reduce", in);
  EITHER(Reduce, Ireduce, rank == 0 ? MPI_IN_PLACE : out, rank == 0 ? out : NULL, 1, type, op, 0, WORLD);
  show("reduce in place", out);
  EITHER(Allreduce, Iallreduce, out, in, size, type, op, WORLD);
  show("allreduce", in);
  EITHER(Scan, Iscan, MPI_IN_PLACE, out, 1, type, op, WORLD);
  show("scan in place", out);
  EITHER(Exscan, Iexscan, out, in, 1, type, op, WORLD);
  show("exscan", rank == 0 ? out : in);
  EITHER(Reduce_scatter, Ireduce_scatter, out, in, counts, type, op, WORLD);
  show("reduce_scatter", in);
  EITHER(Reduce_scatter_block, Ireduce_scatter_block, MPI_IN_PLACE, out, 1, type, op, WORLD);
  note_ints("reduce_scatter_block in place", out, 1);
  reset();
  MPI_Reduce_local(out + 6, out, 1, type, op);
  show("reduce_local", out);
}

static void overlap_collectives(void) {
  MPI_Request requests[3];
  MPI_Ibcast(out, 1, MPI_INT, size / 2, WORLD, &requests[0]);
  MPI_Ibarrier(WORLD, &requests[1]);
  MPI_Iallreduce(MPI_IN_PLACE, out + 1, 2, MPI_INT, MPI_SUM, WORLD, &requests[2]);
  MPI_Allreduce(&rank, in, 1, MPI_INT, MPI_MAX, WORLD);
  for (int i = 2; i >= 0; --i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  note_ints("between", in, 1);
  show("overlapped", out);
}

void tour_collectives(void) {
  for (int i = 0; i < size; ++i) {
    counts[i] = i % 3;
    offsets[i] = 3 * (size - 1 - i);
  }
  reset();
  reduce_with_predefined_operations();

  MPI_Datatype map;
  MPI_Type_vector(2, 1, 2, MPI_INT, &map);
  MPI_Type_commit(&map);
  MPI_Op composition;
  MPI_Op_create(compose, 0, &composition);
  for (is_started = 0; is_started < 2; ++is_started) {
    move_with_a_root(0);
    move_with_a_root(size - 1);
    move_among_all();
    reduce_in_each_way(MPI_INT, MPI_SUM);
    reduce_in_each_way(map, composition);
  }
  MPI_Op_free(&composition);
  MPI_Type_free(&map);
  overlap_collectives();
}
