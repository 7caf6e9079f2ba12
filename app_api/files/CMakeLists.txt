target_sources(rondo_storage PRIVATE checksum.cpp folder.cpp hdf5.cpp partial_file.cpp step_folder.cpp)
