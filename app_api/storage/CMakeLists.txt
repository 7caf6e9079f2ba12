target_sources(rondo_storage PRIVATE checkpoint_archive.cpp checkpoint_folder.cpp chunks.cpp field_io.cpp
               file_reader.cpp file_writer.cpp finite_check.cpp particle_io.cpp record_names.cpp relay.cpp
               snapshot_fields.cpp snapshot_particles.cpp snapshot_selection.cpp snapshot_writer.cpp)
