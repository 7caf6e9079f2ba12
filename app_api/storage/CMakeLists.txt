target_sources(rondo_storage PRIVATE checkpoint_archive.cpp checkpoint_folder.cpp finite_check.cpp funnel.cpp
               record_names.cpp snapshot_fields.cpp snapshot_particles.cpp snapshot_selection.cpp snapshot_writer.cpp)
