target_sources(rondo_storage PRIVATE checksum.cpp crc.cpp folder.cpp hdf5.cpp partial_file.cpp shared_file.cpp
               step_folder.cpp write_queue.cpp)
target_link_libraries(rondo_storage PRIVATE ZLIB::ZLIB)
target_link_libraries(rondo_app_api PRIVATE ZLIB::ZLIB)
