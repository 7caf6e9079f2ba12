target_sources(rondo_job PRIVATE command_line.cpp input_files.cpp job.cpp kokkos_session.cpp no_side_effects.cpp
               reports.cpp run.cpp set_up_check.cpp storing.cpp)
