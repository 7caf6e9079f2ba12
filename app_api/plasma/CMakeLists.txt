target_sources(rondo_app_api PRIVATE plasma.cpp substeps.cpp)
