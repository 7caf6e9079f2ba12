#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tour.h"

int rank, size, left, right, is_started;
MPI_Request started;
static FILE* notes;

void note(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(notes, "%d: ", rank);
  vfprintf(notes, format, arguments);
  fputc('\n', notes);
  va_end(arguments);
}

void note_ints(const char* what, const int* values, int count) {
  fprintf(notes, "%d: %s", rank, what);
  for (int i = 0; i < count; ++i) fprintf(notes, " %d", values[i]);
  fputc('\n', notes);
}

void note_status(const char* what, const MPI_Status* status, MPI_Datatype type) {
  int count, elements;
  MPI_Get_count(status, type, &count);
  MPI_Get_elements(status, type, &elements);
  note("%s from %d with tag %d: %d items, %d elements", what, status->MPI_SOURCE, status->MPI_TAG,
       count == MPI_UNDEFINED ? -1 : count, elements);
}

void fill(int* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = 1000 * (rank + 1) + i;
}

/* As a profiler would. */
static int barriers;
int MPI_Barrier(MPI_Comm comm) {
  ++barriers;
  return PMPI_Barrier(comm);
}

static void print_notes_in_order(const char* mine, int length) {
  int lengths[most_ranks] = {0}, offsets[most_ranks + 1] = {0};
  MPI_Gather(&length, 1, MPI_INT, lengths, 1, MPI_INT, 0, MPI_COMM_WORLD);
  for (int i = 0; i < size; ++i) offsets[i + 1] = offsets[i] + lengths[i];
  char* all = calloc(offsets[size] + 1, 1);
  MPI_Gatherv(mine, length, MPI_CHAR, all, lengths, offsets, MPI_CHAR, 0, MPI_COMM_WORLD);
  fputs(all, stdout);
  free(all);
}

int main(int argc, char** argv) {
  char* text;
  size_t length;
  notes = open_memstream(&text, &length);

  int before, after, level, is_main;
  MPI_Initialized(&before);
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  MPI_Initialized(&after);
  MPI_Is_thread_main(&is_main);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > most_ranks) MPI_Abort(MPI_COMM_WORLD, 2);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  note("initialised %d then %d, serialised %d, main %d", before, after, level >= MPI_THREAD_SERIALIZED, is_main);

  tour_messages();
  note("%d barriers so far", barriers);
  tour_collectives();
  tour_datatypes();
  tour_communicators();
  tour_neighbours();
  if (size > 1) tour_two_groups();

  fclose(notes);
  print_notes_in_order(text, (int)length);
  free(text);
  MPI_Finalized(&before);
  MPI_Finalize();
  MPI_Finalized(&after);
  if (rank == 0) printf("finalised %d then %d\n", before, after);
  return 0;
}
