/* The functions of mpi.h, as a list for RONDO_MPI_FUNCTION(result, name, parameters), which its includer defines.
 * The MPI standard names their arguments. */

/* NOLINTBEGIN(misc-definitions-in-headers): one source file makes aliases of the list */

/* Start-up and environment */
RONDO_MPI_FUNCTION(int, MPI_Init, (int*, char***))
RONDO_MPI_FUNCTION(int, MPI_Init_thread, (int*, char***, int, int*))
RONDO_MPI_FUNCTION(int, MPI_Initialized, (int*))
RONDO_MPI_FUNCTION(int, MPI_Finalize, (void))
RONDO_MPI_FUNCTION(int, MPI_Finalized, (int*))
RONDO_MPI_FUNCTION(int, MPI_Abort, (MPI_Comm, int))
RONDO_MPI_FUNCTION(int, MPI_Query_thread, (int*))
RONDO_MPI_FUNCTION(int, MPI_Is_thread_main, (int*))
RONDO_MPI_FUNCTION(int, MPI_Get_version, (int*, int*))
RONDO_MPI_FUNCTION(int, MPI_Get_library_version, (char*, int*))
RONDO_MPI_FUNCTION(int, MPI_Get_processor_name, (char*, int*))
RONDO_MPI_FUNCTION(int, MPI_Alloc_mem, (MPI_Aint, MPI_Info, void*))
RONDO_MPI_FUNCTION(int, MPI_Free_mem, (void*))
RONDO_MPI_FUNCTION(int, MPI_Pcontrol, (int, ...))
RONDO_MPI_FUNCTION(double, MPI_Wtime, (void))
RONDO_MPI_FUNCTION(double, MPI_Wtick, (void))

/* Errors */
RONDO_MPI_FUNCTION(int, MPI_Comm_create_errhandler, (MPI_Comm_errhandler_function*, MPI_Errhandler*))
RONDO_MPI_FUNCTION(int, MPI_Comm_set_errhandler, (MPI_Comm, MPI_Errhandler))
RONDO_MPI_FUNCTION(int, MPI_Comm_get_errhandler, (MPI_Comm, MPI_Errhandler*))
RONDO_MPI_FUNCTION(int, MPI_Comm_call_errhandler, (MPI_Comm, int))
RONDO_MPI_FUNCTION(int, MPI_File_set_errhandler, (MPI_File, MPI_Errhandler))
RONDO_MPI_FUNCTION(int, MPI_File_get_errhandler, (MPI_File, MPI_Errhandler*))
RONDO_MPI_FUNCTION(int, MPI_Errhandler_free, (MPI_Errhandler*))
RONDO_MPI_FUNCTION(int, MPI_Error_class, (int, int*))
RONDO_MPI_FUNCTION(int, MPI_Error_string, (int, char*, int*))
RONDO_MPI_FUNCTION(int, MPI_Add_error_class, (int*))
RONDO_MPI_FUNCTION(int, MPI_Add_error_code, (int, int*))
RONDO_MPI_FUNCTION(int, MPI_Add_error_string, (int, const char*))

/* Info objects */
RONDO_MPI_FUNCTION(int, MPI_Info_create, (MPI_Info*))
RONDO_MPI_FUNCTION(int, MPI_Info_dup, (MPI_Info, MPI_Info*))
RONDO_MPI_FUNCTION(int, MPI_Info_free, (MPI_Info*))
RONDO_MPI_FUNCTION(int, MPI_Info_set, (MPI_Info, const char*, const char*))
RONDO_MPI_FUNCTION(int, MPI_Info_delete, (MPI_Info, const char*))
RONDO_MPI_FUNCTION(int, MPI_Info_get, (MPI_Info, const char*, int, char*, int*))
RONDO_MPI_FUNCTION(int, MPI_Info_get_valuelen, (MPI_Info, const char*, int*, int*))
RONDO_MPI_FUNCTION(int, MPI_Info_get_nkeys, (MPI_Info, int*))
RONDO_MPI_FUNCTION(int, MPI_Info_get_nthkey, (MPI_Info, int, char*))

/* Point-to-point */
RONDO_MPI_FUNCTION(int, MPI_Send, (const void*, int, MPI_Datatype, int, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Ssend, (const void*, int, MPI_Datatype, int, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Bsend, (const void*, int, MPI_Datatype, int, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Rsend, (const void*, int, MPI_Datatype, int, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Recv, (void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Sendrecv,
                   (const void*, int, MPI_Datatype, int, int, void*, int, MPI_Datatype, int, int, MPI_Comm,
                    MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Sendrecv_replace, (void*, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Isend, (const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Issend, (const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ibsend, (const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Irsend, (const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Irecv, (void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Send_init, (const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ssend_init, (const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Bsend_init, (const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Rsend_init, (const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Recv_init, (void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Buffer_attach, (void*, int))
RONDO_MPI_FUNCTION(int, MPI_Buffer_detach, (void*, int*))
RONDO_MPI_FUNCTION(int, MPI_Probe, (int, int, MPI_Comm, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Iprobe, (int, int, MPI_Comm, int*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Mprobe, (int, int, MPI_Comm, MPI_Message*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Improbe, (int, int, MPI_Comm, int*, MPI_Message*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Mrecv, (void*, int, MPI_Datatype, MPI_Message*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Imrecv, (void*, int, MPI_Datatype, MPI_Message*, MPI_Request*))

/* Requests */
RONDO_MPI_FUNCTION(int, MPI_Start, (MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Startall, (int, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Wait, (MPI_Request*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Waitall, (int, MPI_Request*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Waitany, (int, MPI_Request*, int*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Waitsome, (int, MPI_Request*, int*, int*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Test, (MPI_Request*, int*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Testall, (int, MPI_Request*, int*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Testany, (int, MPI_Request*, int*, int*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Testsome, (int, MPI_Request*, int*, int*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Request_get_status, (MPI_Request, int*, MPI_Status*))
RONDO_MPI_FUNCTION(int, MPI_Request_free, (MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Cancel, (MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Test_cancelled, (const MPI_Status*, int*))
RONDO_MPI_FUNCTION(int, MPI_Status_set_cancelled, (MPI_Status*, int))

/* Collectives */
RONDO_MPI_FUNCTION(int, MPI_Barrier, (MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Bcast, (void*, int, MPI_Datatype, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Gather, (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Gatherv,
                   (const void*, int, MPI_Datatype, void*, const int*, const int*, MPI_Datatype, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Scatter, (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Scatterv,
                   (const void*, const int*, const int*, MPI_Datatype, void*, int, MPI_Datatype, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Allgather, (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Allgatherv,
                   (const void*, int, MPI_Datatype, void*, const int*, const int*, MPI_Datatype, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Alltoall, (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Alltoallv,
                   (const void*, const int*, const int*, MPI_Datatype, void*, const int*, const int*, MPI_Datatype,
                    MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Alltoallw,
                   (const void*, const int*, const int*, const MPI_Datatype*, void*, const int*, const int*,
                    const MPI_Datatype*, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Reduce, (const void*, void*, int, MPI_Datatype, MPI_Op, int, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Allreduce, (const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Reduce_scatter, (const void*, void*, const int*, MPI_Datatype, MPI_Op, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Reduce_scatter_block, (const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Scan, (const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Exscan, (const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Reduce_local, (const void*, void*, int, MPI_Datatype, MPI_Op))
RONDO_MPI_FUNCTION(int, MPI_Ibarrier, (MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ibcast, (void*, int, MPI_Datatype, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Iallreduce, (const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Iallgather,
                   (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Iallgatherv,
                   (const void*, int, MPI_Datatype, void*, const int*, const int*, MPI_Datatype, MPI_Comm,
                    MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ialltoall,
                   (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ialltoallv,
                   (const void*, const int*, const int*, MPI_Datatype, void*, const int*, const int*, MPI_Datatype,
                    MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ialltoallw,
                   (const void*, const int*, const int*, const MPI_Datatype*, void*, const int*, const int*,
                    const MPI_Datatype*, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Igather,
                   (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Igatherv,
                   (const void*, int, MPI_Datatype, void*, const int*, const int*, MPI_Datatype, int, MPI_Comm,
                    MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Iscatter,
                   (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Iscatterv,
                   (const void*, const int*, const int*, MPI_Datatype, void*, int, MPI_Datatype, int, MPI_Comm,
                    MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ireduce, (const void*, void*, int, MPI_Datatype, MPI_Op, int, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ireduce_scatter,
                   (const void*, void*, const int*, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ireduce_scatter_block,
                   (const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Iscan, (const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Iexscan, (const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Op_create, (MPI_User_function*, int, MPI_Op*))
RONDO_MPI_FUNCTION(int, MPI_Op_commutative, (MPI_Op, int*))
RONDO_MPI_FUNCTION(int, MPI_Op_free, (MPI_Op*))

/* Datatypes */
RONDO_MPI_FUNCTION(int, MPI_Type_dup, (MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_contiguous, (int, MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_vector, (int, int, int, MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_create_hvector, (int, int, MPI_Aint, MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_indexed, (int, const int*, const int*, MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_create_hindexed, (int, const int*, const MPI_Aint*, MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_create_indexed_block, (int, int, const int*, MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_create_hindexed_block, (int, int, const MPI_Aint*, MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_create_struct, (int, const int*, const MPI_Aint*, const MPI_Datatype*, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_create_subarray,
                   (int, const int*, const int*, const int*, int, MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_create_darray,
                   (int, int, int, const int*, const int*, const int*, const int*, int, MPI_Datatype, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_create_resized, (MPI_Datatype, MPI_Aint, MPI_Aint, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_commit, (MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_free, (MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_size, (MPI_Datatype, int*))
RONDO_MPI_FUNCTION(int, MPI_Type_size_x, (MPI_Datatype, MPI_Count*))
RONDO_MPI_FUNCTION(int, MPI_Type_get_extent, (MPI_Datatype, MPI_Aint*, MPI_Aint*))
RONDO_MPI_FUNCTION(int, MPI_Type_get_true_extent, (MPI_Datatype, MPI_Aint*, MPI_Aint*))
RONDO_MPI_FUNCTION(int, MPI_Type_get_extent_x, (MPI_Datatype, MPI_Count*, MPI_Count*))
RONDO_MPI_FUNCTION(int, MPI_Type_get_true_extent_x, (MPI_Datatype, MPI_Count*, MPI_Count*))
RONDO_MPI_FUNCTION(int, MPI_Type_match_size, (int, int, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_get_envelope, (MPI_Datatype, int*, int*, int*, int*))
RONDO_MPI_FUNCTION(int, MPI_Type_get_contents, (MPI_Datatype, int, int, int, int*, MPI_Aint*, MPI_Datatype*))
RONDO_MPI_FUNCTION(int, MPI_Type_set_name, (MPI_Datatype, const char*))
RONDO_MPI_FUNCTION(int, MPI_Type_get_name, (MPI_Datatype, char*, int*))
RONDO_MPI_FUNCTION(int, MPI_Get_address, (const void*, MPI_Aint*))
RONDO_MPI_FUNCTION(int, MPI_Get_count, (const MPI_Status*, MPI_Datatype, int*))
RONDO_MPI_FUNCTION(int, MPI_Get_elements, (const MPI_Status*, MPI_Datatype, int*))
RONDO_MPI_FUNCTION(int, MPI_Get_elements_x, (const MPI_Status*, MPI_Datatype, MPI_Count*))
RONDO_MPI_FUNCTION(int, MPI_Status_set_elements, (MPI_Status*, MPI_Datatype, int))
RONDO_MPI_FUNCTION(int, MPI_Status_set_elements_x, (MPI_Status*, MPI_Datatype, MPI_Count))
RONDO_MPI_FUNCTION(int, MPI_Pack, (const void*, int, MPI_Datatype, void*, int, int*, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Unpack, (const void*, int, int*, void*, int, MPI_Datatype, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Pack_size, (int, MPI_Datatype, MPI_Comm, int*))
RONDO_MPI_FUNCTION(MPI_Aint, MPI_Aint_add, (MPI_Aint, MPI_Aint))
RONDO_MPI_FUNCTION(MPI_Aint, MPI_Aint_diff, (MPI_Aint, MPI_Aint))
RONDO_MPI_FUNCTION(int, MPI_Type_extent, (MPI_Datatype, MPI_Aint*))
RONDO_MPI_FUNCTION(int, MPI_Type_lb, (MPI_Datatype, MPI_Aint*))
RONDO_MPI_FUNCTION(int, MPI_Type_ub, (MPI_Datatype, MPI_Aint*))

/* Groups */
RONDO_MPI_FUNCTION(int, MPI_Group_size, (MPI_Group, int*))
RONDO_MPI_FUNCTION(int, MPI_Group_rank, (MPI_Group, int*))
RONDO_MPI_FUNCTION(int, MPI_Group_translate_ranks, (MPI_Group, int, const int*, MPI_Group, int*))
RONDO_MPI_FUNCTION(int, MPI_Group_compare, (MPI_Group, MPI_Group, int*))
RONDO_MPI_FUNCTION(int, MPI_Group_union, (MPI_Group, MPI_Group, MPI_Group*))
RONDO_MPI_FUNCTION(int, MPI_Group_intersection, (MPI_Group, MPI_Group, MPI_Group*))
RONDO_MPI_FUNCTION(int, MPI_Group_difference, (MPI_Group, MPI_Group, MPI_Group*))
RONDO_MPI_FUNCTION(int, MPI_Group_incl, (MPI_Group, int, const int*, MPI_Group*))
RONDO_MPI_FUNCTION(int, MPI_Group_excl, (MPI_Group, int, const int*, MPI_Group*))
RONDO_MPI_FUNCTION(int, MPI_Group_range_incl, (MPI_Group, int, int[][3], MPI_Group*))
RONDO_MPI_FUNCTION(int, MPI_Group_range_excl, (MPI_Group, int, int[][3], MPI_Group*))
RONDO_MPI_FUNCTION(int, MPI_Group_free, (MPI_Group*))

/* Communicators */
RONDO_MPI_FUNCTION(int, MPI_Comm_size, (MPI_Comm, int*))
RONDO_MPI_FUNCTION(int, MPI_Comm_rank, (MPI_Comm, int*))
RONDO_MPI_FUNCTION(int, MPI_Comm_group, (MPI_Comm, MPI_Group*))
RONDO_MPI_FUNCTION(int, MPI_Comm_compare, (MPI_Comm, MPI_Comm, int*))
RONDO_MPI_FUNCTION(int, MPI_Comm_dup, (MPI_Comm, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Comm_dup_with_info, (MPI_Comm, MPI_Info, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Comm_idup, (MPI_Comm, MPI_Comm*, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Comm_split, (MPI_Comm, int, int, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Comm_split_type, (MPI_Comm, int, int, MPI_Info, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Comm_create, (MPI_Comm, MPI_Group, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Comm_create_group, (MPI_Comm, MPI_Group, int, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Comm_free, (MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Comm_set_name, (MPI_Comm, const char*))
RONDO_MPI_FUNCTION(int, MPI_Comm_get_name, (MPI_Comm, char*, int*))
RONDO_MPI_FUNCTION(int, MPI_Comm_set_info, (MPI_Comm, MPI_Info))
RONDO_MPI_FUNCTION(int, MPI_Comm_get_info, (MPI_Comm, MPI_Info*))

/* Attributes */
RONDO_MPI_FUNCTION(int, MPI_Comm_create_keyval,
                   (MPI_Comm_copy_attr_function*, MPI_Comm_delete_attr_function*, int*, void*))
RONDO_MPI_FUNCTION(int, MPI_Comm_free_keyval, (int*))
RONDO_MPI_FUNCTION(int, MPI_Comm_set_attr, (MPI_Comm, int, void*))
RONDO_MPI_FUNCTION(int, MPI_Comm_get_attr, (MPI_Comm, int, void*, int*))
RONDO_MPI_FUNCTION(int, MPI_Comm_delete_attr, (MPI_Comm, int))
RONDO_MPI_FUNCTION(int, MPI_COMM_DUP_FN, (MPI_Comm, int, void*, void*, void*, int*))
RONDO_MPI_FUNCTION(int, MPI_Type_create_keyval,
                   (MPI_Type_copy_attr_function*, MPI_Type_delete_attr_function*, int*, void*))
RONDO_MPI_FUNCTION(int, MPI_Type_free_keyval, (int*))
RONDO_MPI_FUNCTION(int, MPI_Type_set_attr, (MPI_Datatype, int, void*))
RONDO_MPI_FUNCTION(int, MPI_Type_get_attr, (MPI_Datatype, int, void*, int*))
RONDO_MPI_FUNCTION(int, MPI_Type_delete_attr, (MPI_Datatype, int))
RONDO_MPI_FUNCTION(int, MPI_TYPE_DUP_FN, (MPI_Datatype, int, void*, void*, void*, int*))

/* Cartesian topologies */
RONDO_MPI_FUNCTION(int, MPI_Dims_create, (int, int, int*))
RONDO_MPI_FUNCTION(int, MPI_Cart_create, (MPI_Comm, int, const int*, const int*, int, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Cart_map, (MPI_Comm, int, const int*, const int*, int*))
RONDO_MPI_FUNCTION(int, MPI_Cart_sub, (MPI_Comm, const int*, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Topo_test, (MPI_Comm, int*))
RONDO_MPI_FUNCTION(int, MPI_Cartdim_get, (MPI_Comm, int*))
RONDO_MPI_FUNCTION(int, MPI_Cart_get, (MPI_Comm, int, int*, int*, int*))
RONDO_MPI_FUNCTION(int, MPI_Cart_rank, (MPI_Comm, const int*, int*))
RONDO_MPI_FUNCTION(int, MPI_Cart_coords, (MPI_Comm, int, int, int*))
RONDO_MPI_FUNCTION(int, MPI_Cart_shift, (MPI_Comm, int, int, int*, int*))

/* Distributed graph topologies */
RONDO_MPI_FUNCTION(int, MPI_Dist_graph_create,
                   (MPI_Comm, int, const int*, const int*, const int*, const int*, MPI_Info, int, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Dist_graph_create_adjacent,
                   (MPI_Comm, int, const int*, const int*, int, const int*, const int*, MPI_Info, int, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Dist_graph_neighbors, (MPI_Comm, int, int*, int*, int, int*, int*))
RONDO_MPI_FUNCTION(int, MPI_Dist_graph_neighbors_count, (MPI_Comm, int*, int*, int*))

/* Neighbourhood collectives */
RONDO_MPI_FUNCTION(int, MPI_Neighbor_allgather, (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Neighbor_allgatherv,
                   (const void*, int, MPI_Datatype, void*, const int*, const int*, MPI_Datatype, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Neighbor_alltoall, (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Neighbor_alltoallv,
                   (const void*, const int*, const int*, MPI_Datatype, void*, const int*, const int*, MPI_Datatype,
                    MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Neighbor_alltoallw,
                   (const void*, const int*, const MPI_Aint*, const MPI_Datatype*, void*, const int*, const MPI_Aint*,
                    const MPI_Datatype*, MPI_Comm))
RONDO_MPI_FUNCTION(int, MPI_Ineighbor_allgather,
                   (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ineighbor_allgatherv,
                   (const void*, int, MPI_Datatype, void*, const int*, const int*, MPI_Datatype, MPI_Comm,
                    MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ineighbor_alltoall,
                   (const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ineighbor_alltoallv,
                   (const void*, const int*, const int*, MPI_Datatype, void*, const int*, const int*, MPI_Datatype,
                    MPI_Comm, MPI_Request*))
RONDO_MPI_FUNCTION(int, MPI_Ineighbor_alltoallw,
                   (const void*, const int*, const MPI_Aint*, const MPI_Datatype*, void*, const int*, const MPI_Aint*,
                    const MPI_Datatype*, MPI_Comm, MPI_Request*))

/* Intercommunicators and spawning */
RONDO_MPI_FUNCTION(int, MPI_Comm_test_inter, (MPI_Comm, int*))
RONDO_MPI_FUNCTION(int, MPI_Comm_remote_size, (MPI_Comm, int*))
RONDO_MPI_FUNCTION(int, MPI_Comm_remote_group, (MPI_Comm, MPI_Group*))
RONDO_MPI_FUNCTION(int, MPI_Intercomm_create, (MPI_Comm, int, MPI_Comm, int, int, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Intercomm_merge, (MPI_Comm, int, MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Comm_spawn, (const char*, char**, int, MPI_Info, int, MPI_Comm, MPI_Comm*, int*))
RONDO_MPI_FUNCTION(int, MPI_Comm_get_parent, (MPI_Comm*))
RONDO_MPI_FUNCTION(int, MPI_Comm_disconnect, (MPI_Comm*))

/* Handles as integers */
RONDO_MPI_FUNCTION(MPI_Fint, MPI_Comm_c2f, (MPI_Comm))
RONDO_MPI_FUNCTION(MPI_Comm, MPI_Comm_f2c, (MPI_Fint))
RONDO_MPI_FUNCTION(MPI_Fint, MPI_Errhandler_c2f, (MPI_Errhandler))
RONDO_MPI_FUNCTION(MPI_Errhandler, MPI_Errhandler_f2c, (MPI_Fint))
RONDO_MPI_FUNCTION(MPI_Fint, MPI_File_c2f, (MPI_File))
RONDO_MPI_FUNCTION(MPI_File, MPI_File_f2c, (MPI_Fint))
RONDO_MPI_FUNCTION(MPI_Fint, MPI_Group_c2f, (MPI_Group))
RONDO_MPI_FUNCTION(MPI_Group, MPI_Group_f2c, (MPI_Fint))
RONDO_MPI_FUNCTION(MPI_Fint, MPI_Info_c2f, (MPI_Info))
RONDO_MPI_FUNCTION(MPI_Info, MPI_Info_f2c, (MPI_Fint))
RONDO_MPI_FUNCTION(MPI_Fint, MPI_Message_c2f, (MPI_Message))
RONDO_MPI_FUNCTION(MPI_Message, MPI_Message_f2c, (MPI_Fint))
RONDO_MPI_FUNCTION(MPI_Fint, MPI_Op_c2f, (MPI_Op))
RONDO_MPI_FUNCTION(MPI_Op, MPI_Op_f2c, (MPI_Fint))
RONDO_MPI_FUNCTION(MPI_Fint, MPI_Request_c2f, (MPI_Request))
RONDO_MPI_FUNCTION(MPI_Request, MPI_Request_f2c, (MPI_Fint))
RONDO_MPI_FUNCTION(MPI_Fint, MPI_Type_c2f, (MPI_Datatype))
RONDO_MPI_FUNCTION(MPI_Datatype, MPI_Type_f2c, (MPI_Fint))
RONDO_MPI_FUNCTION(MPI_Fint, MPI_Win_c2f, (MPI_Win))
RONDO_MPI_FUNCTION(MPI_Win, MPI_Win_f2c, (MPI_Fint))

/* NOLINTEND(misc-definitions-in-headers) */
