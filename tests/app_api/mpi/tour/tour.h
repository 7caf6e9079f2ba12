/* A tour of the MPI calls that Rondo covers. It notes only what the standard fixes, so every MPI prints the same. */
#ifndef TOUR_H
#define TOUR_H

#include <mpi.h>

enum { most_ranks = 8 };

extern int rank, size;
/* The neighbours in a ring. */
extern int left, right;

/* Makes a collective call in its blocking form or, if `is_started`, in the other. */
extern int is_started;
extern MPI_Request started;
#define EITHER(blocking, nonblocking, ...)                                                        \
  (is_started ? (MPI_##nonblocking(__VA_ARGS__, &started), MPI_Wait(&started, MPI_STATUS_IGNORE)) \
              : MPI_##blocking(__VA_ARGS__))

/* Adds a line to this rank's notes. */
__attribute__((format(printf, 1, 2))) void note(const char* format, ...);
void note_ints(const char* what, const int* values, int count);
void note_status(const char* what, const MPI_Status* status, MPI_Datatype type);
/* Values that tell the rank and the place. */
void fill(int* values, int count);

void tour_messages(void);
void tour_collectives(void);
void tour_datatypes(void);
void tour_communicators(void);
void tour_neighbours(void);
void tour_two_groups(void);

#endif
