target_sources(rondo_app_api PRIVATE migration.cpp particle_store.cpp particles.cpp routing.cpp sorting.cpp)
