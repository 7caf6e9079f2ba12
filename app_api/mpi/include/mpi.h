/* The part of MPI 3.1's C interface that Rondo offers. docs/mpi.md lists what is in it and what is not. */
#ifndef RONDO_MPI_H
#define RONDO_MPI_H

#include <stddef.h>

#define RONDO_MPI 1
#define MPI_VERSION 3
#define MPI_SUBVERSION 1

#ifdef __cplusplus
extern "C" {
#endif

#include "rondo/mpi/absent.h"
#include "rondo/mpi/constants.h"
#include "rondo/mpi/old_names.h"

#define RONDO_MPI_FUNCTION(result, name, parameters) \
  result name parameters;                            \
  result P##name parameters;
#include "rondo/mpi/functions.h"
#undef RONDO_MPI_FUNCTION

#ifdef __cplusplus
}
#endif

#endif
