target_sources(rondo_app_api PRIVATE layout.cpp memory.cpp pages.cpp)
