/* Calls that Rondo lacks. Many programs mention them in parts that are seldom run, so they compile and link. Each ends
 * the job with its name, whatever the error handler. */
#ifndef RONDO_MPI_ABSENT_H
#define RONDO_MPI_ABSENT_H

#pragma GCC system_header

#include "types.h"

/* clang-format off */
#define RONDO_MPI_ONE_SIDED(X) \
  X(MPI_Put) X(MPI_Get) X(MPI_Accumulate) X(MPI_Get_accumulate) X(MPI_Fetch_and_op) X(MPI_Compare_and_swap) \
  X(MPI_Rput) X(MPI_Rget) X(MPI_Raccumulate) X(MPI_Win_create) X(MPI_Win_allocate) X(MPI_Win_allocate_shared) \
  X(MPI_Win_create_dynamic) X(MPI_Win_attach) X(MPI_Win_detach) X(MPI_Win_shared_query) X(MPI_Win_free) \
  X(MPI_Win_fence) X(MPI_Win_start) X(MPI_Win_complete) X(MPI_Win_post) X(MPI_Win_wait) X(MPI_Win_test) \
  X(MPI_Win_lock) X(MPI_Win_unlock) X(MPI_Win_lock_all) X(MPI_Win_unlock_all) X(MPI_Win_flush) X(MPI_Win_flush_all) \
  X(MPI_Win_flush_local) X(MPI_Win_flush_local_all) X(MPI_Win_sync) X(MPI_Win_get_group) X(MPI_Win_get_attr) \
  X(MPI_Win_set_errhandler) X(MPI_Win_get_errhandler) X(MPI_Win_create_errhandler) X(MPI_Win_call_errhandler) \
  X(MPI_Win_create_keyval) X(MPI_Win_free_keyval) X(MPI_Win_set_attr) X(MPI_Win_delete_attr) X(MPI_Win_get_info) \
  X(MPI_Win_set_info) X(MPI_Win_get_name) X(MPI_Win_set_name) X(MPI_Rget_accumulate)

#define RONDO_MPI_IO(X) \
  X(MPI_File_open) X(MPI_File_close) X(MPI_File_delete) X(MPI_File_set_size) X(MPI_File_get_size) \
  X(MPI_File_preallocate) X(MPI_File_get_info) X(MPI_File_set_info) X(MPI_File_set_view) X(MPI_File_get_view) \
  X(MPI_File_get_type_extent) X(MPI_File_seek) X(MPI_File_seek_shared) X(MPI_File_get_position) \
  X(MPI_File_get_position_shared) X(MPI_File_get_byte_offset) X(MPI_File_sync) X(MPI_File_set_atomicity) \
  X(MPI_File_set_errhandler) X(MPI_File_read) X(MPI_File_read_at) X(MPI_File_read_all) X(MPI_File_read_at_all) \
  X(MPI_File_read_shared) X(MPI_File_read_ordered) X(MPI_File_read_all_begin) X(MPI_File_read_all_end) \
  X(MPI_File_read_at_all_begin) X(MPI_File_read_at_all_end) X(MPI_File_read_ordered_begin) \
  X(MPI_File_read_ordered_end) X(MPI_File_write) X(MPI_File_write_at) X(MPI_File_write_all) X(MPI_File_write_at_all) \
  X(MPI_File_write_shared) X(MPI_File_write_ordered) X(MPI_File_write_all_begin) X(MPI_File_write_all_end) \
  X(MPI_File_write_at_all_begin) X(MPI_File_write_at_all_end) X(MPI_File_write_ordered_begin) \
  X(MPI_File_write_ordered_end) X(MPI_File_iread) X(MPI_File_iread_at) X(MPI_File_iread_shared) X(MPI_File_iwrite) \
  X(MPI_File_iwrite_at) X(MPI_File_iwrite_shared) X(MPI_File_iread_all) X(MPI_File_iread_at_all) \
  X(MPI_File_iwrite_all) X(MPI_File_iwrite_at_all) X(MPI_File_get_amode) X(MPI_File_get_atomicity) \
  X(MPI_File_get_group) X(MPI_File_get_errhandler) X(MPI_File_create_errhandler) X(MPI_File_call_errhandler) \
  X(MPI_Register_datarep)

#define RONDO_MPI_OTHERS(X) \
  X(MPI_Iallgather) X(MPI_Iallgatherv) X(MPI_Ialltoall) X(MPI_Ialltoallv) X(MPI_Ialltoallw) X(MPI_Igather) \
  X(MPI_Igatherv) X(MPI_Iscatter) X(MPI_Iscatterv) X(MPI_Ireduce) X(MPI_Ireduce_scatter) X(MPI_Ireduce_scatter_block) \
  X(MPI_Iscan) X(MPI_Iexscan) X(MPI_Comm_idup) X(MPI_Graph_create) X(MPI_Dist_graph_create) \
  X(MPI_Dist_graph_create_adjacent) X(MPI_Neighbor_allgather) X(MPI_Neighbor_allgatherv) X(MPI_Neighbor_alltoall) \
  X(MPI_Neighbor_alltoallv) X(MPI_Neighbor_alltoallw) X(MPI_Comm_spawn_multiple) X(MPI_Open_port) X(MPI_Close_port) \
  X(MPI_Comm_accept) X(MPI_Comm_connect) X(MPI_Comm_join) X(MPI_Publish_name) X(MPI_Unpublish_name) X(MPI_Lookup_name) \
  X(MPI_Graph_get) X(MPI_Graph_map) X(MPI_Graph_neighbors) X(MPI_Graph_neighbors_count) X(MPI_Graphdims_get) \
  X(MPI_Dist_graph_neighbors) X(MPI_Dist_graph_neighbors_count) X(MPI_Ineighbor_allgather) X(MPI_Ineighbor_allgatherv) \
  X(MPI_Ineighbor_alltoall) X(MPI_Ineighbor_alltoallv) X(MPI_Ineighbor_alltoallw) X(MPI_Grequest_start) \
  X(MPI_Grequest_complete) X(MPI_Pack_external) X(MPI_Pack_external_size) X(MPI_Unpack_external) X(MPI_Status_c2f) \
  X(MPI_Status_f2c) X(MPI_Type_create_f90_integer) X(MPI_Type_create_f90_real) X(MPI_Type_create_f90_complex)
/* clang-format on */

#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
#define RONDO_MPI_DECLARE(name) int name(...);
#else
#define RONDO_MPI_DECLARE(name) int name();
#endif
RONDO_MPI_ONE_SIDED(RONDO_MPI_DECLARE)
RONDO_MPI_IO(RONDO_MPI_DECLARE)
RONDO_MPI_OTHERS(RONDO_MPI_DECLARE)

/* Types and constants that only those calls take or give. */
typedef void MPI_File_errhandler_function(MPI_File*, int*, ...);
typedef void MPI_Win_errhandler_function(MPI_Win*, int*, ...);
typedef int MPI_Win_copy_attr_function(MPI_Win, int, void*, void*, void*, int*);
typedef int MPI_Win_delete_attr_function(MPI_Win, int, void*, void*);
typedef int MPI_Grequest_query_function(void*, MPI_Status*);
typedef int MPI_Grequest_free_function(void*);
typedef int MPI_Grequest_cancel_function(void*, int);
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
#define MPI_WEIGHTS_EMPTY ((int*)1)
#define MPI_MAX_DATAREP_STRING 128
#define MPI_WIN_NULL ((MPI_Win)0)
#define MPI_FILE_NULL ((MPI_File)0)
#define MPI_REPLACE ((MPI_Op) - 1)
#define MPI_NO_OP ((MPI_Op) - 2)
#define MPI_UNWEIGHTED ((int*)0)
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

#endif
