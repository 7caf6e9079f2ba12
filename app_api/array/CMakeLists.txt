target_sources(rondo_app_api PRIVATE memory.cpp)
