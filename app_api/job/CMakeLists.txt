target_sources(rondo_app_api PRIVATE command_line.cpp declarations.cpp history.cpp job.cpp phase_clock.cpp profiles.cpp
               reports.cpp results_folder.cpp run.cpp values.cpp)
target_link_libraries(rondo_app_api PRIVATE rondo_deck Boost::program_options fmt::fmt)
