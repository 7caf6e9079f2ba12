#include <stdlib.h>

#include "tour.h"

#define WORLD MPI_COMM_WORLD

/* Joins the even ranks to the odd ones. */
static MPI_Comm link;
static int odd, own_size, others;

/* For a collective whose root is rank 1 of the world. */
static int root(void) {
  if (!odd) return 0;
  return rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
}

static void move_across(void) {
  int out[2 * most_ranks], in[2 * most_ranks] = {0}, news = rank;
  fill(out, 2 * most_ranks);
  EITHER(Allgather, Iallgather, &rank, 1, MPI_INT, in, 1, MPI_INT, link);
  note_ints("other group", in, others);
  EITHER(Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, link);
  note_ints("alltoall across", in, 2 * others);
  EITHER(Gather, Igather, out, 1, MPI_INT, in, 1, MPI_INT, root(), link);
  note_ints("gather across", in, others);
  EITHER(Scatter, Iscatter, out, 1, MPI_INT, in, 1, MPI_INT, root(), link);
  EITHER(Bcast, Ibcast, &news, 1, MPI_INT, root(), link);
  note("scatter across %d, news %d", in[0], news);
  if (rank < 2) {
    MPI_Status status;
    MPI_Sendrecv_replace(out, 1, MPI_INT, 0, 4, MPI_ANY_SOURCE, 4, link, &status);
    note_status("leader", &status, MPI_INT);
  }
}

static void reduce_across(int count) {
  const int total = count * own_size * others;
  int *out = malloc(total * sizeof *out), *in = calloc(total, sizeof *in);
  fill(out, total);
  EITHER(Reduce, Ireduce, out, in, total, MPI_INT, MPI_MAX, root(), link);
  note_ints("reduce across", in + total - 1, 1);
  EITHER(Allreduce, Iallreduce, out, in, total, MPI_INT, MPI_SUM, link);
  note_ints("allreduce across", in + total - 1, 1);
  int counts[most_ranks];
  for (int i = 0; i < own_size; ++i) counts[i] = count * others;
  EITHER(Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, link);
  note_ints("reduce_scatter across", in, 1);
  free(out);
  free(in);
}

static void overlap_across(void) {
  int news[3], least = 0;
  fill(news, 3);
  MPI_Datatype ends;
  MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
  MPI_Type_commit(&ends);
  MPI_Request requests[3];
  MPI_Ibcast(news, 1, ends, root(), link, &requests[0]);
  MPI_Iallreduce(&rank, &least, 1, MPI_INT, MPI_MIN, link, &requests[1]);
  MPI_Ibarrier(link, &requests[2]);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  note_ints("ibcast across", news, 3);
  note("iallreduce across %d", least);
  MPI_Type_free(&ends);
}

void tour_two_groups(void) {
  MPI_Comm half, merged;
  odd = rank % 2;
  MPI_Comm_split(WORLD, odd, 0, &half);
  MPI_Intercomm_create(half, 0, WORLD, 1 - odd, 9, &link);
  MPI_Comm_size(link, &own_size);
  MPI_Comm_remote_size(link, &others);
  MPI_Comm original = link;
  MPI_Comm_idup(original, &link, &started);
  MPI_Wait(&started, MPI_STATUS_IGNORE);
  MPI_Comm_free(&original);
  for (is_started = 0; is_started < 2; ++is_started) {
    move_across();
    reduce_across(1);
    reduce_across(20000);
  }
  overlap_across();

  int place;
  MPI_Intercomm_merge(link, !odd, &merged);
  MPI_Comm_rank(merged, &place);
  note("merged as %d", place);
  MPI_Comm_free(&merged);
  MPI_Comm_free(&link);
  MPI_Comm_free(&half);
}
