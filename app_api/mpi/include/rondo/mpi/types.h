/* The types of mpi.h. */
#ifndef RONDO_MPI_TYPES_H
#define RONDO_MPI_TYPES_H

#include <stddef.h>

/* NOLINTBEGIN(modernize-use-using,readability-identifier-naming): this is C, and the names are MPI's */

/* A handle is a small number, and 0 is null. It has a pointer's type only so that compilers tell the kinds apart. */
typedef struct RondoComm* MPI_Comm;
typedef struct RondoDatatype* MPI_Datatype;
typedef struct RondoErrhandler* MPI_Errhandler;
typedef struct RondoFile* MPI_File;
typedef struct RondoGroup* MPI_Group;
typedef struct RondoInfo* MPI_Info;
typedef struct RondoMessage* MPI_Message;
typedef struct RondoOp* MPI_Op;
typedef struct RondoRequest* MPI_Request;
typedef struct RondoWin* MPI_Win;

typedef ptrdiff_t MPI_Aint;
typedef long long MPI_Offset;
typedef long long MPI_Count;
typedef int MPI_Fint;

typedef struct MPI_Status {
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
  int rondo_cancelled;
  size_t rondo_bytes;
} MPI_Status;

typedef void MPI_User_function(void*, void*, int*, MPI_Datatype*);
typedef void MPI_Comm_errhandler_function(MPI_Comm*, int*, ...);
typedef int MPI_Comm_copy_attr_function(MPI_Comm, int, void*, void*, void*, int*);
typedef int MPI_Comm_delete_attr_function(MPI_Comm, int, void*, void*);
typedef int MPI_Type_copy_attr_function(MPI_Datatype, int, void*, void*, void*, int*);
typedef int MPI_Type_delete_attr_function(MPI_Datatype, int, void*, void*);

/* NOLINTEND(modernize-use-using,readability-identifier-naming) */

#endif
