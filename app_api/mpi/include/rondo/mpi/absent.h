/* Calls that Rondo lacks. Many programs mention them in parts that are seldom run, so they compile and link. Each gives
 * MPI_ERR_UNSUPPORTED_OPERATION to an error handler, and changes none of its arguments. */
#ifndef RONDO_MPI_ABSENT_H
#define RONDO_MPI_ABSENT_H

#pragma GCC system_header

#include "types.h"

/* Types and constants that only these calls take or give. */
typedef void MPI_File_errhandler_function(MPI_File*, int*, ...);
typedef void MPI_Win_errhandler_function(MPI_Win*, int*, ...);
typedef int MPI_Win_copy_attr_function(MPI_Win, int, void*, void*, void*, int*);
typedef int MPI_Win_delete_attr_function(MPI_Win, int, void*, void*);
typedef int MPI_Grequest_query_function(void*, MPI_Status*);
typedef int MPI_Grequest_free_function(void*);
typedef int MPI_Grequest_cancel_function(void*, int);
typedef int MPI_Datarep_conversion_function(void*, MPI_Datatype, int, void*, MPI_Offset, void*);
typedef int MPI_Datarep_extent_function(MPI_Datatype, MPI_Aint*, void*);
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function*)0)
#define MPI_WIN_NULL_COPY_FN ((MPI_Win_copy_attr_function*)0)
#define MPI_WIN_NULL_DELETE_FN ((MPI_Win_delete_attr_function*)0)
#define MPI_WIN_BASE (-1)
#define MPI_WIN_SIZE (-2)
#define MPI_WIN_DISP_UNIT (-3)
#define MPI_WIN_CREATE_FLAVOR (-4)
#define MPI_WIN_MODEL (-5)
#define MPI_WIN_FLAVOR_CREATE 1
#define MPI_WIN_FLAVOR_ALLOCATE 2
#define MPI_WIN_FLAVOR_DYNAMIC 3
#define MPI_WIN_FLAVOR_SHARED 4
#define MPI_WIN_SEPARATE 1
#define MPI_WIN_UNIFIED 2
#define MPI_COMBINER_F90_INTEGER 14
#define MPI_COMBINER_F90_REAL 15
#define MPI_COMBINER_F90_COMPLEX 16
#define MPI_ARGVS_NULL ((char***)0)
#define MPI_MAX_DATAREP_STRING 128
#define MPI_WIN_NULL ((MPI_Win)0)
#define MPI_FILE_NULL ((MPI_File)0)
#define MPI_REPLACE ((MPI_Op) - 1)
#define MPI_NO_OP ((MPI_Op) - 2)
#define MPI_DISPLACEMENT_CURRENT (-1)
#define MPI_MAX_PORT_NAME 256
#define MPI_LOCK_EXCLUSIVE 1
#define MPI_LOCK_SHARED 2
#define MPI_SEEK_SET 0
#define MPI_SEEK_CUR 1
#define MPI_SEEK_END 2
#define MPI_MODE_CREATE (1 << 0)
#define MPI_MODE_RDONLY (1 << 1)
#define MPI_MODE_WRONLY (1 << 2)
#define MPI_MODE_RDWR (1 << 3)
#define MPI_MODE_DELETE_ON_CLOSE (1 << 4)
#define MPI_MODE_UNIQUE_OPEN (1 << 5)
#define MPI_MODE_EXCL (1 << 6)
#define MPI_MODE_APPEND (1 << 7)
#define MPI_MODE_SEQUENTIAL (1 << 8)
#define MPI_MODE_NOCHECK (1 << 9)
#define MPI_MODE_NOSTORE (1 << 10)
#define MPI_MODE_NOPUT (1 << 11)
#define MPI_MODE_NOPRECEDE (1 << 12)
#define MPI_MODE_NOSUCCEED (1 << 13)

/* Errors that only they would return. */
#define MPI_ERR_ACCESS 28
#define MPI_ERR_AMODE 29
#define MPI_ERR_ASSERT 30
#define MPI_ERR_BAD_FILE 31
#define MPI_ERR_BASE 32
#define MPI_ERR_CONVERSION 33
#define MPI_ERR_DISP 34
#define MPI_ERR_DUP_DATAREP 35
#define MPI_ERR_FILE 36
#define MPI_ERR_FILE_EXISTS 37
#define MPI_ERR_FILE_IN_USE 38
#define MPI_ERR_IO 39
#define MPI_ERR_LOCKTYPE 40
#define MPI_ERR_NAME 41
#define MPI_ERR_NOT_SAME 42
#define MPI_ERR_NO_SPACE 43
#define MPI_ERR_NO_SUCH_FILE 44
#define MPI_ERR_PORT 45
#define MPI_ERR_QUOTA 46
#define MPI_ERR_READ_ONLY 47
#define MPI_ERR_RMA_CONFLICT 48
#define MPI_ERR_RMA_SYNC 49
#define MPI_ERR_SERVICE 50
#define MPI_ERR_SIZE 51
#define MPI_ERR_UNSUPPORTED_DATAREP 52
#define MPI_ERR_WIN 53
#define MPI_ERR_RMA_ATTACH 54
#define MPI_ERR_RMA_FLAVOR 55
#define MPI_ERR_RMA_RANGE 56
#define MPI_ERR_RMA_SHARED 57

/* X(name, communicator, parameters). A call that takes no communicator has MPI_COMM_NULL in its place. */
/* clang-format off */
#define RONDO_MPI_ONE_SIDED(X) \
  X(MPI_Put, MPI_COMM_NULL, (const void*, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Win)) \
  X(MPI_Get, MPI_COMM_NULL, (void*, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Win)) \
  X(MPI_Accumulate, MPI_COMM_NULL, (const void*, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Op, \
      MPI_Win)) \
  X(MPI_Get_accumulate, MPI_COMM_NULL, (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, int, MPI_Aint, int, \
      MPI_Datatype, MPI_Op, MPI_Win)) \
  X(MPI_Fetch_and_op, MPI_COMM_NULL, (const void*, void*, MPI_Datatype, int, MPI_Aint, MPI_Op, MPI_Win)) \
  X(MPI_Compare_and_swap, MPI_COMM_NULL, (const void*, const void*, void*, MPI_Datatype, int, MPI_Aint, MPI_Win)) \
  X(MPI_Rput, MPI_COMM_NULL, (const void*, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Win, \
      MPI_Request*)) \
  X(MPI_Rget, MPI_COMM_NULL, (void*, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Win, MPI_Request*)) \
  X(MPI_Raccumulate, MPI_COMM_NULL, (const void*, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, MPI_Op, \
      MPI_Win, MPI_Request*)) \
  X(MPI_Win_create, comm, (void*, MPI_Aint, int, MPI_Info, MPI_Comm comm, MPI_Win*)) \
  X(MPI_Win_allocate, comm, (MPI_Aint, int, MPI_Info, MPI_Comm comm, void*, MPI_Win*)) \
  X(MPI_Win_allocate_shared, comm, (MPI_Aint, int, MPI_Info, MPI_Comm comm, void*, MPI_Win*)) \
  X(MPI_Win_create_dynamic, comm, (MPI_Info, MPI_Comm comm, MPI_Win*)) \
  X(MPI_Win_attach, MPI_COMM_NULL, (MPI_Win, void*, MPI_Aint)) \
  X(MPI_Win_detach, MPI_COMM_NULL, (MPI_Win, const void*)) \
  X(MPI_Win_shared_query, MPI_COMM_NULL, (MPI_Win, int, MPI_Aint*, int*, void*)) \
  X(MPI_Win_free, MPI_COMM_NULL, (MPI_Win*)) \
  X(MPI_Win_fence, MPI_COMM_NULL, (int, MPI_Win)) \
  X(MPI_Win_start, MPI_COMM_NULL, (MPI_Group, int, MPI_Win)) \
  X(MPI_Win_complete, MPI_COMM_NULL, (MPI_Win)) \
  X(MPI_Win_post, MPI_COMM_NULL, (MPI_Group, int, MPI_Win)) \
  X(MPI_Win_wait, MPI_COMM_NULL, (MPI_Win)) \
  X(MPI_Win_test, MPI_COMM_NULL, (MPI_Win, int*)) \
  X(MPI_Win_lock, MPI_COMM_NULL, (int, int, int, MPI_Win)) \
  X(MPI_Win_unlock, MPI_COMM_NULL, (int, MPI_Win)) \
  X(MPI_Win_lock_all, MPI_COMM_NULL, (int, MPI_Win)) \
  X(MPI_Win_unlock_all, MPI_COMM_NULL, (MPI_Win)) \
  X(MPI_Win_flush, MPI_COMM_NULL, (int, MPI_Win)) \
  X(MPI_Win_flush_all, MPI_COMM_NULL, (MPI_Win)) \
  X(MPI_Win_flush_local, MPI_COMM_NULL, (int, MPI_Win)) \
  X(MPI_Win_flush_local_all, MPI_COMM_NULL, (MPI_Win)) \
  X(MPI_Win_sync, MPI_COMM_NULL, (MPI_Win)) \
  X(MPI_Win_get_group, MPI_COMM_NULL, (MPI_Win, MPI_Group*)) \
  X(MPI_Win_get_attr, MPI_COMM_NULL, (MPI_Win, int, void*, int*)) \
  X(MPI_Win_set_errhandler, MPI_COMM_NULL, (MPI_Win, MPI_Errhandler)) \
  X(MPI_Win_get_errhandler, MPI_COMM_NULL, (MPI_Win, MPI_Errhandler*)) \
  X(MPI_Win_create_errhandler, MPI_COMM_NULL, (MPI_Win_errhandler_function*, MPI_Errhandler*)) \
  X(MPI_Win_call_errhandler, MPI_COMM_NULL, (MPI_Win, int)) \
  X(MPI_Win_create_keyval, MPI_COMM_NULL, (MPI_Win_copy_attr_function*, MPI_Win_delete_attr_function*, int*, void*)) \
  X(MPI_Win_free_keyval, MPI_COMM_NULL, (int*)) \
  X(MPI_Win_set_attr, MPI_COMM_NULL, (MPI_Win, int, void*)) \
  X(MPI_Win_delete_attr, MPI_COMM_NULL, (MPI_Win, int)) \
  X(MPI_Win_get_info, MPI_COMM_NULL, (MPI_Win, MPI_Info*)) \
  X(MPI_Win_set_info, MPI_COMM_NULL, (MPI_Win, MPI_Info)) \
  X(MPI_Win_get_name, MPI_COMM_NULL, (MPI_Win, char*, int*)) \
  X(MPI_Win_set_name, MPI_COMM_NULL, (MPI_Win, const char*)) \
  X(MPI_Rget_accumulate, MPI_COMM_NULL, (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, int, MPI_Aint, \
      int, MPI_Datatype, MPI_Op, MPI_Win, MPI_Request*))

#define RONDO_MPI_IO(X) \
  X(MPI_File_open, comm, (MPI_Comm comm, const char*, int, MPI_Info, MPI_File*)) \
  X(MPI_File_close, MPI_COMM_NULL, (MPI_File*)) \
  X(MPI_File_delete, MPI_COMM_NULL, (const char*, MPI_Info)) \
  X(MPI_File_set_size, MPI_COMM_NULL, (MPI_File, MPI_Offset)) \
  X(MPI_File_get_size, MPI_COMM_NULL, (MPI_File, MPI_Offset*)) \
  X(MPI_File_preallocate, MPI_COMM_NULL, (MPI_File, MPI_Offset)) \
  X(MPI_File_get_info, MPI_COMM_NULL, (MPI_File, MPI_Info*)) \
  X(MPI_File_set_info, MPI_COMM_NULL, (MPI_File, MPI_Info)) \
  X(MPI_File_set_view, MPI_COMM_NULL, (MPI_File, MPI_Offset, MPI_Datatype, MPI_Datatype, const char*, MPI_Info)) \
  X(MPI_File_get_view, MPI_COMM_NULL, (MPI_File, MPI_Offset*, MPI_Datatype*, MPI_Datatype*, char*)) \
  X(MPI_File_get_type_extent, MPI_COMM_NULL, (MPI_File, MPI_Datatype, MPI_Aint*)) \
  X(MPI_File_seek, MPI_COMM_NULL, (MPI_File, MPI_Offset, int)) \
  X(MPI_File_seek_shared, MPI_COMM_NULL, (MPI_File, MPI_Offset, int)) \
  X(MPI_File_get_position, MPI_COMM_NULL, (MPI_File, MPI_Offset*)) \
  X(MPI_File_get_position_shared, MPI_COMM_NULL, (MPI_File, MPI_Offset*)) \
  X(MPI_File_get_byte_offset, MPI_COMM_NULL, (MPI_File, MPI_Offset, MPI_Offset*)) \
  X(MPI_File_sync, MPI_COMM_NULL, (MPI_File)) \
  X(MPI_File_set_atomicity, MPI_COMM_NULL, (MPI_File, int)) \
  X(MPI_File_read, MPI_COMM_NULL, (MPI_File, void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_read_at, MPI_COMM_NULL, (MPI_File, MPI_Offset, void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_read_all, MPI_COMM_NULL, (MPI_File, void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_read_at_all, MPI_COMM_NULL, (MPI_File, MPI_Offset, void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_read_shared, MPI_COMM_NULL, (MPI_File, void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_read_ordered, MPI_COMM_NULL, (MPI_File, void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_read_all_begin, MPI_COMM_NULL, (MPI_File, void*, int, MPI_Datatype)) \
  X(MPI_File_read_all_end, MPI_COMM_NULL, (MPI_File, void*, MPI_Status*)) \
  X(MPI_File_read_at_all_begin, MPI_COMM_NULL, (MPI_File, MPI_Offset, void*, int, MPI_Datatype)) \
  X(MPI_File_read_at_all_end, MPI_COMM_NULL, (MPI_File, void*, MPI_Status*)) \
  X(MPI_File_read_ordered_begin, MPI_COMM_NULL, (MPI_File, void*, int, MPI_Datatype)) \
  X(MPI_File_read_ordered_end, MPI_COMM_NULL, (MPI_File, void*, MPI_Status*)) \
  X(MPI_File_write, MPI_COMM_NULL, (MPI_File, const void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_write_at, MPI_COMM_NULL, (MPI_File, MPI_Offset, const void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_write_all, MPI_COMM_NULL, (MPI_File, const void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_write_at_all, MPI_COMM_NULL, (MPI_File, MPI_Offset, const void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_write_shared, MPI_COMM_NULL, (MPI_File, const void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_write_ordered, MPI_COMM_NULL, (MPI_File, const void*, int, MPI_Datatype, MPI_Status*)) \
  X(MPI_File_write_all_begin, MPI_COMM_NULL, (MPI_File, const void*, int, MPI_Datatype)) \
  X(MPI_File_write_all_end, MPI_COMM_NULL, (MPI_File, const void*, MPI_Status*)) \
  X(MPI_File_write_at_all_begin, MPI_COMM_NULL, (MPI_File, MPI_Offset, const void*, int, MPI_Datatype)) \
  X(MPI_File_write_at_all_end, MPI_COMM_NULL, (MPI_File, const void*, MPI_Status*)) \
  X(MPI_File_write_ordered_begin, MPI_COMM_NULL, (MPI_File, const void*, int, MPI_Datatype)) \
  X(MPI_File_write_ordered_end, MPI_COMM_NULL, (MPI_File, const void*, MPI_Status*)) \
  X(MPI_File_iread, MPI_COMM_NULL, (MPI_File, void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_iread_at, MPI_COMM_NULL, (MPI_File, MPI_Offset, void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_iread_shared, MPI_COMM_NULL, (MPI_File, void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_iwrite, MPI_COMM_NULL, (MPI_File, const void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_iwrite_at, MPI_COMM_NULL, (MPI_File, MPI_Offset, const void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_iwrite_shared, MPI_COMM_NULL, (MPI_File, const void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_iread_all, MPI_COMM_NULL, (MPI_File, void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_iread_at_all, MPI_COMM_NULL, (MPI_File, MPI_Offset, void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_iwrite_all, MPI_COMM_NULL, (MPI_File, const void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_iwrite_at_all, MPI_COMM_NULL, (MPI_File, MPI_Offset, const void*, int, MPI_Datatype, MPI_Request*)) \
  X(MPI_File_get_amode, MPI_COMM_NULL, (MPI_File, int*)) \
  X(MPI_File_get_atomicity, MPI_COMM_NULL, (MPI_File, int*)) \
  X(MPI_File_get_group, MPI_COMM_NULL, (MPI_File, MPI_Group*)) \
  X(MPI_File_create_errhandler, MPI_COMM_NULL, (MPI_File_errhandler_function*, MPI_Errhandler*)) \
  X(MPI_File_call_errhandler, MPI_COMM_NULL, (MPI_File, int)) \
  X(MPI_Register_datarep, MPI_COMM_NULL, (const char*, MPI_Datarep_conversion_function*, \
      MPI_Datarep_conversion_function*, MPI_Datarep_extent_function*, void*))

#define RONDO_MPI_OTHERS(X) \
  X(MPI_Graph_create, comm, (MPI_Comm comm, int, const int*, const int*, int, MPI_Comm*)) \
  X(MPI_Comm_spawn_multiple, comm, (int, char**, char***, const int*, const MPI_Info*, int, MPI_Comm comm, MPI_Comm*, \
      int*)) \
  X(MPI_Open_port, MPI_COMM_NULL, (MPI_Info, char*)) \
  X(MPI_Close_port, MPI_COMM_NULL, (const char*)) \
  X(MPI_Comm_accept, comm, (const char*, MPI_Info, int, MPI_Comm comm, MPI_Comm*)) \
  X(MPI_Comm_connect, comm, (const char*, MPI_Info, int, MPI_Comm comm, MPI_Comm*)) \
  X(MPI_Comm_join, MPI_COMM_NULL, (int, MPI_Comm*)) \
  X(MPI_Publish_name, MPI_COMM_NULL, (const char*, MPI_Info, const char*)) \
  X(MPI_Unpublish_name, MPI_COMM_NULL, (const char*, MPI_Info, const char*)) \
  X(MPI_Lookup_name, MPI_COMM_NULL, (const char*, MPI_Info, char*)) \
  X(MPI_Graph_get, comm, (MPI_Comm comm, int, int, int*, int*)) \
  X(MPI_Graph_map, comm, (MPI_Comm comm, int, const int*, const int*, int*)) \
  X(MPI_Graph_neighbors, comm, (MPI_Comm comm, int, int, int*)) \
  X(MPI_Graph_neighbors_count, comm, (MPI_Comm comm, int, int*)) \
  X(MPI_Graphdims_get, comm, (MPI_Comm comm, int*, int*)) \
  X(MPI_Grequest_start, MPI_COMM_NULL, (MPI_Grequest_query_function*, MPI_Grequest_free_function*, \
      MPI_Grequest_cancel_function*, void*, MPI_Request*)) \
  X(MPI_Grequest_complete, MPI_COMM_NULL, (MPI_Request)) \
  X(MPI_Pack_external, MPI_COMM_NULL, (const char*, const void*, int, MPI_Datatype, void*, MPI_Aint, MPI_Aint*)) \
  X(MPI_Pack_external_size, MPI_COMM_NULL, (const char*, int, MPI_Datatype, MPI_Aint*)) \
  X(MPI_Unpack_external, MPI_COMM_NULL, (const char*, const void*, MPI_Aint, MPI_Aint*, void*, int, MPI_Datatype)) \
  X(MPI_Status_c2f, MPI_COMM_NULL, (const MPI_Status*, MPI_Fint*)) \
  X(MPI_Status_f2c, MPI_COMM_NULL, (const MPI_Fint*, MPI_Status*)) \
  X(MPI_Type_create_f90_integer, MPI_COMM_NULL, (int, MPI_Datatype*)) \
  X(MPI_Type_create_f90_real, MPI_COMM_NULL, (int, int, MPI_Datatype*)) \
  X(MPI_Type_create_f90_complex, MPI_COMM_NULL, (int, int, MPI_Datatype*))
/* clang-format on */

#define RONDO_MPI_DECLARE(name, communicator, parameters) int name parameters;
RONDO_MPI_ONE_SIDED(RONDO_MPI_DECLARE)
RONDO_MPI_IO(RONDO_MPI_DECLARE)
RONDO_MPI_OTHERS(RONDO_MPI_DECLARE)

#endif
