target_sources(rondo_app_api PRIVATE electrode_nodes.cpp electrodes.cpp)
