target_sources(rondo_job PRIVATE checkpoint_output.cpp command_line.cpp fine_grid_faults.cpp input_files.cpp job.cpp
               job_state.cpp kokkos_session.cpp no_side_effects.cpp progress_line.cpp reports.cpp run.cpp
               set_up_check.cpp snapshot_output.cpp stored_parts.cpp)
