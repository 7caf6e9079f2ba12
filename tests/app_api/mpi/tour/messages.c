#include <stdlib.h>

#include "tour.h"

#define WORLD MPI_COMM_WORLD

static void send_in_each_mode(void) {
  static char space[1024 + 2 * MPI_BSEND_OVERHEAD];
  MPI_Buffer_attach(space, sizeof space);
  int out[4], in[7][8] = {{0}};
  fill(out, 4);
  MPI_Request requests[10];
  MPI_Status statuses[10];
  for (int i = 0; i < 7; ++i) MPI_Irecv(in[i], 8, MPI_INT, left, MPI_ANY_TAG, WORLD, &requests[i]);
  MPI_Barrier(WORLD);
  MPI_Send(out, 0, MPI_INT, right, 10, WORLD);
  MPI_Ssend(out, 1, MPI_INT, right, 11, WORLD);
  MPI_Rsend(out, 2, MPI_INT, right, 12, WORLD);
  MPI_Bsend(out, 3, MPI_INT, right, 13, WORLD);
  MPI_Isend(out, 4, MPI_INT, right, 14, WORLD, &requests[7]);
  MPI_Issend(out + 1, 3, MPI_INT, right, 15, WORLD, &requests[8]);
  MPI_Ibsend(out + 2, 2, MPI_INT, right, 16, WORLD, &requests[9]);
  MPI_Waitall(10, requests, statuses);
  for (int i = 0; i < 7; ++i) {
    note_status("mode", &statuses[i], MPI_INT);
    note_ints("  holds", in[i], 5);
  }
  void* detached;
  int bytes;
  MPI_Buffer_detach((void*)&detached, &bytes);
  note("detached %d, requests null %d", detached == space && bytes == sizeof space, requests[9] == MPI_REQUEST_NULL);
}

static void pass_round_the_ring(void) {
  enum { count = 300000 };
  int* data = malloc(count * sizeof *data);
  fill(data, count);
  MPI_Status status;
  MPI_Sendrecv_replace(data, count, MPI_INT, right, 1, MPI_ANY_SOURCE, 1, WORLD, &status);
  note_status("replaced", &status, MPI_INT);
  note_ints("  ends with", data + count - 2, 2);
  MPI_Sendrecv(data, 1, MPI_INT, MPI_PROC_NULL, 2, data + 1, 1, MPI_INT, MPI_PROC_NULL, 2, WORLD, &status);
  int received;
  MPI_Get_count(&status, MPI_INT, &received);
  note("from nobody: %d %d %d", status.MPI_SOURCE == MPI_PROC_NULL, status.MPI_TAG == MPI_ANY_TAG, received);
  free(data);
}

static void repeat_persistent_requests(void) {
  int out, in;
  MPI_Request requests[2];
  MPI_Recv_init(&in, 1, MPI_INT, left, 3, WORLD, &requests[0]);
  MPI_Ssend_init(&out, 1, MPI_INT, right, 3, WORLD, &requests[1]);
  for (int round = 0; round < 3; ++round) {
    out = 10 * rank + round;
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    note("persistent %d, kept %d", in, requests[0] != MPI_REQUEST_NULL);
  }
  int index, flag;
  MPI_Testany(2, requests, &index, &flag, MPI_STATUS_IGNORE);
  note("inactive: flag %d, no index %d", flag, index == MPI_UNDEFINED);
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

static void probe_before_receiving(void) {
  int out[6], in[6] = {0}, flag = 0;
  fill(out, 6);
  MPI_Request sends[3];
  for (int i = 0; i < 3; ++i) MPI_Isend(out + i, 4 - i, MPI_INT, right, 20 + i, WORLD, &sends[i]);
  MPI_Status status;
  while (!flag) MPI_Iprobe(left, 22, WORLD, &flag, &status);
  note_status("polled", &status, MPI_INT);
  MPI_Message message;
  MPI_Mprobe(left, MPI_ANY_TAG, WORLD, &message, &status);
  note_status("claimed", &status, MPI_INT);
  MPI_Probe(left, MPI_ANY_TAG, WORLD, &status);
  note_status("next", &status, MPI_INT);
  MPI_Recv(in, 6, MPI_INT, left, 22, WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(in + 2, 4, MPI_INT, left, 21, WORLD, MPI_STATUS_IGNORE);
  note_ints("out of order", in, 6);
  MPI_Mrecv(in, 6, MPI_INT, &message, &status);
  note_ints("claimed", in, 6);
  MPI_Waitall(3, sends, MPI_STATUSES_IGNORE);
}

static void complete_in_each_way(void) {
  int in[4], index, flag, count, indices[4];
  MPI_Request requests[4];
  MPI_Status status, statuses[4];
  for (int i = 0; i < 4; ++i) MPI_Irecv(&in[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]);
  MPI_Testall(4, requests, &flag, statuses);
  MPI_Testsome(4, requests, &count, indices, statuses);
  note("nothing yet: %d %d", flag, count);

  MPI_Ssend(&rank, 1, MPI_INT, 0, 2, MPI_COMM_SELF);
  MPI_Waitany(4, requests, &index, &status);
  note("any: %d with tag %d", index, status.MPI_TAG);
  MPI_Ssend(&rank, 1, MPI_INT, 0, 3, MPI_COMM_SELF);
  for (flag = 0; !flag;) MPI_Request_get_status(requests[3], &flag, &status);
  MPI_Waitsome(4, requests, &count, indices, statuses);
  note("some: %d, the first %d with tag %d", count, indices[0], statuses[0].MPI_TAG);

  MPI_Ssend(&rank, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
  for (int i = 0; i < 2; ++i) {
    MPI_Cancel(&requests[i]);
    for (flag = 0; !flag;) MPI_Test(&requests[i], &flag, &status);
    MPI_Test_cancelled(&status, &flag);
    note("cancelled %d", flag);
  }
  MPI_Waitsome(4, requests, &count, indices, statuses);
  note("none left: %d", count == MPI_UNDEFINED);
}

static void free_a_send_that_is_under_way(void) {
  static int out[50000], in[50000];
  fill(out, 50000);
  MPI_Request request;
  MPI_Isend(out, 50000, MPI_INT, right, 5, WORLD, &request);
  MPI_Request_free(&request);
  MPI_Recv(in, 50000, MPI_INT, left, 5, WORLD, MPI_STATUS_IGNORE);
  note_ints("freed", in + 49999, 1);
}

/* Only the later message tells that the first has come. */
static void free_a_receive_with_gaps(void) {
  int out[2], in[4] = {0};
  fill(out, 2);
  MPI_Datatype ends;
  MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
  MPI_Type_commit(&ends);
  MPI_Request request;
  MPI_Irecv(in, 1, ends, left, 6, WORLD, &request);
  MPI_Request_free(&request);
  MPI_Type_free(&ends);
  MPI_Barrier(WORLD);
  MPI_Ssend(out, 2, MPI_INT, right, 6, WORLD);
  MPI_Sendrecv(out, 1, MPI_INT, right, 7, in + 3, 1, MPI_INT, left, 7, WORLD, MPI_STATUS_IGNORE);
  note_ints("freed receive", in, 4);
}

void tour_messages(void) {
  void (*const stops[])(void) = {send_in_each_mode,       pass_round_the_ring,  repeat_persistent_requests,
                                 probe_before_receiving,  complete_in_each_way, free_a_send_that_is_under_way,
                                 free_a_receive_with_gaps};
  for (size_t i = 0; i < sizeof stops / sizeof *stops; ++i) {
    stops[i]();
    MPI_Barrier(WORLD);
  }
}
