#include <string.h>

#include "tour.h"

#define WORLD MPI_COMM_WORLD

static const char* name_of(int comparison) {
  if (comparison == MPI_IDENT) return "identical";
  if (comparison == MPI_CONGRUENT) return "congruent";
  return comparison == MPI_SIMILAR ? "similar" : "unequal";
}

/* Shows the world ranks of a communicator, and frees it. */
static void show_members(const char* what, MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) {
    note("%s: not a member", what);
    return;
  }
  int members[most_ranks], count, comparison;
  MPI_Comm_size(comm, &count);
  MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, comm);
  MPI_Comm_compare(WORLD, comm, &comparison);
  note_ints(what, members, count);
  note("  %s to the world", name_of(comparison));
  MPI_Comm_free(&comm);
}

static void show_group(const char* what, MPI_Group group) {
  MPI_Comm comm;
  MPI_Comm_create(WORLD, group, &comm);
  show_members(what, comm);
  if (group != MPI_GROUP_EMPTY) MPI_Group_free(&group);
}

static void make_from_groups(void) {
  MPI_Group world, evens, last, made;
  MPI_Comm_group(WORLD, &world);
  int range[1][3] = {{(size - 1) / 2 * 2, 0, -2}}, final = size - 1, first = 0, translated;
  MPI_Group_range_incl(world, 1, range, &evens);
  MPI_Group_incl(world, 1, &final, &last);
  MPI_Group_translate_ranks(evens, 1, &first, world, &translated);
  note("translated %d", translated);
  MPI_Group_union(last, evens, &made);
  show_group("union", made);
  MPI_Group_intersection(evens, last, &made);
  show_group("intersection", made);
  MPI_Group_difference(world, evens, &made);
  show_group("difference", made);
  MPI_Group_excl(world, 1, &first, &made);
  show_group("excl", made);
  if (rank % 2 == 0) {
    MPI_Comm comm;
    MPI_Comm_create_group(WORLD, evens, 7, &comm);
    show_members("evens alone", comm);
  }
  MPI_Group_free(&world);
  MPI_Group_free(&evens);
  MPI_Group_free(&last);
}

static void split_and_duplicate(void) {
  MPI_Comm comm;
  MPI_Comm_split(WORLD, 0, -rank, &comm);
  show_members("reversed", comm);
  MPI_Comm_split(WORLD, rank == 1 ? MPI_UNDEFINED : rank % 2, 0, &comm);
  show_members("halves", comm);
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
  show_members("node", comm);
  for (int i = 0; i < 300; ++i) {
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_free(&comm);
  }
  MPI_Comm_dup(WORLD, &comm);
  show_members("dup", comm);
  MPI_Comm_idup(WORLD, &comm, &started);
  MPI_Barrier(WORLD);
  MPI_Wait(&started, MPI_STATUS_IGNORE);
  show_members("idup", comm);
}

static int copy_next(MPI_Comm comm, int key, void* state, void* value, void* copy, int* keep) {
  (void)comm, (void)key, (void)state;
  *(char**)copy = (char*)value + 1;
  *keep = 1;
  return MPI_SUCCESS;
}

static int note_deletion(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key;
  note("%s %s", (char*)state, (char*)value);
  return MPI_SUCCESS;
}

static void keep_attributes_and_infos(void) {
  int key, found, *largest_tag;
  MPI_Comm_get_attr(WORLD, MPI_TAG_UB, (void*)&largest_tag, &found);
  note("tags are ample: %d", found && *largest_tag >= 32767);
  MPI_Comm first, second;
  MPI_Comm_create_keyval(copy_next, note_deletion, &key, "deleted");
  MPI_Comm_dup(WORLD, &first);
  MPI_Comm_set_attr(first, key, "old");
  MPI_Comm_set_attr(first, key, "value");
  MPI_Comm_dup(first, &second);
  MPI_Comm_free_keyval(&key);
  MPI_Comm_free(&second);
  MPI_Comm_free(&first);

  MPI_Info info, copy;
  char value[8] = "";
  int keys;
  MPI_Info_create(&info);
  MPI_Info_set(info, "colour", "red");
  MPI_Info_set(info, "shape", "round");
  MPI_Info_set(info, "colour", "green");
  MPI_Info_dup(info, &copy);
  MPI_Info_delete(copy, "shape");
  MPI_Info_get_nkeys(copy, &keys);
  MPI_Info_get(copy, "colour", 7, value, &found);
  note("info: %d key, %s", keys, value);
  MPI_Info_free(&info);
  MPI_Info_free(&copy);
}

static void lay_out_a_grid(void) {
  int lengths[3] = {0, 0, 0};
  MPI_Dims_create(60, 3, lengths);
  note_ints("dims", lengths, 3);
  lengths[0] = lengths[1] = 0;
  MPI_Dims_create(size == 7 ? 6 : size, 2, lengths);
  const int periodic[] = {1, 0}, kept[] = {1, 0};
  MPI_Comm grid, column;
  MPI_Cart_create(WORLD, 2, lengths, periodic, 0, &grid);
  if (grid == MPI_COMM_NULL) return;
  int place[2], ends[2], wrapped;
  MPI_Cart_coords(grid, rank, 2, place);
  note_ints("coordinates", place, 2);
  for (int axis = 0; axis < 2; ++axis) {
    MPI_Cart_shift(grid, axis, -1, &ends[0], &ends[1]);
    note("shift %d %d", ends[0] == MPI_PROC_NULL ? -1 : ends[0], ends[1] == MPI_PROC_NULL ? -1 : ends[1]);
  }
  place[0] -= 5;
  MPI_Cart_rank(grid, place, &wrapped);
  note("wrapped %d", wrapped);
  MPI_Cart_sub(grid, kept, &column);
  show_members("column", column);
  MPI_Comm_free(&grid);
}

static void note_error(MPI_Comm* comm, int* code, ...) {
  (void)comm;
  int kind;
  MPI_Error_class(*code, &kind);
  note("handled: rank %d, tag %d, count %d, truncation %d", kind == MPI_ERR_RANK, kind == MPI_ERR_TAG,
       kind == MPI_ERR_COUNT, kind == MPI_ERR_TRUNCATE);
}

static void survive_errors(void) {
  MPI_Comm comm;
  MPI_Errhandler handler;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  int data[3] = {0};
  MPI_Send(data, 1, MPI_INT, size, 0, comm);
  MPI_Send(data, 1, MPI_INT, 0, -7, comm);
  MPI_Send(data, -1, MPI_INT, 0, 0, comm);
  if (size > 1 && rank == 1) MPI_Send(data, 3, MPI_INT, 0, 0, comm);
  if (size > 1 && rank == 0) MPI_Recv(data, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);

  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  char text[MPI_MAX_ERROR_STRING];
  int length;
  const int code = MPI_Bcast(data, 1, MPI_INT, size, comm);
  MPI_Error_string(code, text, &length);
  note("returned: %d, with a text %d", code != MPI_SUCCESS, length > 0 && length == (int)strlen(text));
  show_members("after errors", comm);
}

void tour_communicators(void) {
  make_from_groups();
  split_and_duplicate();
  keep_attributes_and_infos();
  lay_out_a_grid();
  survive_errors();
}
