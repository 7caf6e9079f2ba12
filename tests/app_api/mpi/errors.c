/* Makes wrong calls on two or more ranks with errors set to return, and prints each result that is not the right one.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) check(condition, #condition, __LINE__)
#define BAD_ARGUMENT(call) CHECK((call) == MPI_ERR_ARG)

static int rank, size, number, data[8], ones[8] = {1, 1, 1, 1, 1, 1, 1, 1}, places[8] = {0, 1, 2, 3, 4, 5, 6, 7};
static char text[MPI_MAX_ERROR_STRING];

static void check(int holds, const char* condition, int line) {
  if (!holds) printf("rank %d, line %d: %s\n", rank, line, condition);
}

/* null_pointers.cpp covers the pointers that are always needed. These are needed only sometimes. */
static void null_arrays_and_buffers(void) {
  MPI_Datatype type;
  BAD_ARGUMENT(MPI_Allgatherv(&rank, 1, MPI_INT, data, NULL, places, MPI_INT, WORLD));
  BAD_ARGUMENT(MPI_Alltoallv(ones, ones, NULL, MPI_INT, data, ones, places, MPI_INT, WORLD));
  BAD_ARGUMENT(MPI_Alltoallw(ones, ones, places, NULL, data, ones, places, NULL, WORLD));
  CHECK(MPI_Allgatherv(&rank, 1, MPI_INT, NULL, ones, places + 1, MPI_INT, WORLD) == MPI_ERR_BUFFER);
  CHECK(MPI_Allreduce(&rank, NULL, 1, MPI_INT, MPI_SUM, WORLD) == MPI_ERR_BUFFER);
  CHECK(MPI_Neighbor_alltoall(ones, 1, MPI_INT, data, 1, MPI_INT, WORLD) == MPI_ERR_TOPOLOGY);
  MPI_Comm graph;
  BAD_ARGUMENT(MPI_Dist_graph_create_adjacent(WORLD, 1, NULL, ones, 0, NULL, ones, MPI_INFO_NULL, 0, &graph));
  CHECK(MPI_Dist_graph_create(WORLD, 1, &size, ones, ones, ones, MPI_INFO_NULL, 0, &graph) == MPI_ERR_RANK);
  number = 0;
  BAD_ARGUMENT(MPI_Pack(data, 1, MPI_INT, NULL, 8, &number, WORLD));
  CHECK(MPI_Unpack(text, 8, &number, NULL, 1, MPI_INT, WORLD) == MPI_ERR_BUFFER);

  CHECK(MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE) == MPI_SUCCESS);
  CHECK(MPI_Type_indexed(0, NULL, NULL, MPI_INT, &type) == MPI_SUCCESS);
  MPI_Type_free(&type);
  CHECK(MPI_Gatherv(&rank, 1, MPI_INT, rank ? NULL : data, rank ? NULL : ones, rank ? NULL : places, MPI_INT, 0,
                    WORLD) == MPI_SUCCESS);
}

static MPI_Status statuses[4];

static MPI_Status* spoilt(void) { return memset(statuses, 0x55, sizeof statuses); }

static int is_empty(const MPI_Status* status) {
  MPI_Get_count(status, MPI_INT, &number);
  return status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG && status->MPI_ERROR == MPI_SUCCESS &&
         number == 0;
}

static void empty_statuses(void) {
  MPI_Request idle[2] = {MPI_REQUEST_NULL};
  int flag, index;
  MPI_Recv_init(data, 1, MPI_INT, 0, 0, WORLD, &idle[1]);
  for (int i = 0; i < 2; ++i) {
    CHECK(!MPI_Wait(&idle[i], spoilt()) && is_empty(statuses));
    CHECK(!MPI_Test(&idle[i], &flag, spoilt()) && is_empty(statuses));
    CHECK(!MPI_Request_get_status(idle[i], &flag, spoilt()) && is_empty(statuses));
    CHECK(!MPI_Waitall(2, idle, spoilt()) && is_empty(&statuses[i]));
    CHECK(!MPI_Testall(2, idle, &flag, spoilt()) && is_empty(&statuses[i]));
  }
  CHECK(!MPI_Waitany(2, idle, &index, spoilt()) && is_empty(statuses));
  CHECK(!MPI_Testany(2, idle, &index, &flag, spoilt()) && is_empty(statuses));
  MPI_Request_free(&idle[1]);
}

static void statuses_of_failures(void) {
  MPI_Request requests[4] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Irecv(data, 1, MPI_INT, rank, 1, WORLD, &requests[0]);
  MPI_Irecv(data + 1, 1, MPI_INT, rank, 2, WORLD, &requests[2]);
  MPI_Irecv(data + 2, 1, MPI_INT, rank, 3, WORLD, &requests[3]);
  MPI_Send(ones, 1, MPI_INT, rank, 3, WORLD);
  MPI_Send(ones, 2, MPI_INT, rank, 1, WORLD);
  CHECK(MPI_Waitall(4, requests, spoilt()) == MPI_ERR_IN_STATUS);
  CHECK(statuses[0].MPI_ERROR == MPI_ERR_TRUNCATE && is_empty(&statuses[1]));
  CHECK(statuses[2].MPI_ERROR == MPI_ERR_PENDING && statuses[3].MPI_ERROR == MPI_SUCCESS);
  MPI_Cancel(&requests[2]);
  MPI_Wait(&requests[2], MPI_STATUS_IGNORE);

  CHECK(MPI_Sendrecv(ones, 2, MPI_INT, rank, 4, data, 1, MPI_INT, rank, 4, WORLD, spoilt()) == MPI_ERR_TRUNCATE);
  CHECK(statuses[0].MPI_SOURCE == rank && statuses[0].MPI_TAG == 4);
}

static void wrong_groups(void) {
  MPI_Comm alone, made;
  MPI_Group all, own_first;
  MPI_Comm_split(WORLD, rank, 0, &alone);
  MPI_Comm_group(WORLD, &all);
  CHECK(MPI_Comm_create(alone, all, &made) == MPI_ERR_GROUP);
  CHECK(MPI_Comm_create_group(alone, all, 0, &made) == MPI_ERR_GROUP);
  CHECK(MPI_Intercomm_create(WORLD, 0, WORLD, 0, 0, &made) == MPI_ERR_GROUP);
  MPI_Group_incl(all, 2, (int[]){rank, (rank + 1) % size}, &own_first);
  CHECK(MPI_Comm_create(WORLD, own_first, &made) == MPI_ERR_GROUP);
  MPI_Comm_free(&alone);
}

/* NOLINTBEGIN(readability-non-const-parameter): MPI fixes the types */
static void keep_left(void* in, void* in_out, int* count, MPI_Datatype* type) {
  (void)type;
  memcpy(in_out, in, *count * sizeof(int));
}

static void keep_right(void* in, void* in_out, int* count, MPI_Datatype* type) {
  (void)in, (void)in_out, (void)count, (void)type;
}

static MPI_Comm blamed;
static void note_comm(MPI_Comm* comm, int* code, ...) {
  blamed = *code == MPI_ERR_UNSUPPORTED_OPERATION ? *comm : MPI_COMM_NULL;
}
/* NOLINTEND(readability-non-const-parameter) */

static int is_mismatch(int code) {
  MPI_Error_string(code, text, &number);
  return strstr(text, "with the same operator") != NULL;
}

static void operators(void) {
  /* The handles differ between the ranks. */
  MPI_Op left, right;
  if (rank == 0) MPI_Op_create(keep_right, 0, &right);
  MPI_Op_create(keep_left, 0, &left);
  if (rank != 0) MPI_Op_create(keep_right, 0, &right);
  CHECK(!MPI_Allreduce(&rank, data, 1, MPI_INT, left, WORLD) && data[0] == 0);

  MPI_Comm alone, across;
  MPI_Comm_split(WORLD, rank == 0, 0, &alone);
  MPI_Intercomm_create(alone, 0, WORLD, rank == 0, 0, &across);
  const MPI_Op pairs[][2] = {{MPI_SUM, MPI_MAX}, {MPI_LOR, MPI_BOR}, {MPI_SUM, left}, {left, right}};
  for (int i = 0; i < 4; ++i) {
    MPI_Op op = pairs[i][rank == 0];
    MPI_Request request;
    CHECK(is_mismatch(MPI_Allreduce(&rank, data, 1, MPI_INT, op, WORLD)));
    CHECK(is_mismatch(MPI_Allreduce(&rank, data, 1, MPI_INT, op, across)));
    CHECK(is_mismatch(MPI_Reduce(&rank, data, 1, MPI_INT, op, 1, WORLD)));
    CHECK(is_mismatch(MPI_Scan(&rank, data, 1, MPI_INT, op, WORLD)));
    CHECK(is_mismatch(MPI_Exscan(&rank, data, 1, MPI_INT, op, WORLD)));
    CHECK(is_mismatch(MPI_Reduce_scatter_block(ones, data, 1, MPI_INT, op, WORLD)));
    MPI_Iallreduce(&rank, data, 1, MPI_INT, op, WORLD, &request);
    CHECK(is_mismatch(MPI_Wait(&request, MPI_STATUS_IGNORE)));
  }
}

static void absent_calls(void) {
  MPI_Comm own;
  MPI_Errhandler noting;
  MPI_Win window;
  MPI_File file;
  CHECK(MPI_Win_fence(0, MPI_WIN_NULL) == MPI_ERR_UNSUPPORTED_OPERATION);
  MPI_Comm_dup(WORLD, &own);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
  CHECK(MPI_Win_create(data, 4, 1, MPI_INFO_NULL, own, &window) == MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK(MPI_File_open(own, "f", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) == MPI_ERR_UNSUPPORTED_OPERATION);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  CHECK(MPI_File_open(WORLD, "f", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) == MPI_ERR_UNSUPPORTED_OPERATION);
  MPI_Comm_create_errhandler(note_comm, &noting);
  MPI_Comm_set_errhandler(own, noting);
  CHECK(MPI_Graphdims_get(own, data, data + 1) != MPI_SUCCESS && blamed == own);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  null_arrays_and_buffers();
  empty_statuses();
  statuses_of_failures();
  wrong_groups();
  operators();
  absent_calls();
  if (rank == 0) puts("checked");
  return MPI_Finalize();
}
