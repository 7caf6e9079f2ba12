target_sources(rondo_app_api PRIVATE columns.cpp header.cpp lines.cpp numbers.cpp reader.cpp rows.cpp summary.cpp)
target_sources(rondo_storage PRIVATE openpmd_file.cpp openpmd_reader.cpp particle_file.cpp)
