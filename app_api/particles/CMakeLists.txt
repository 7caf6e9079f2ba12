target_sources(rondo_app_api PRIVATE migration.cpp particles.cpp sorting.cpp)
