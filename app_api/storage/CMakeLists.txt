target_sources(rondo_storage PRIVATE checkpoint_archive.cpp checkpoint_folder.cpp finite_check.cpp gather_to_writer.cpp
               record_names.cpp snapshot_fields.cpp snapshot_particles.cpp snapshot_selection.cpp snapshot_writer.cpp)
