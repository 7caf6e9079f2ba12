target_sources(rondo_app_api PRIVATE migration.cpp particles.cpp sampler.cpp sources.cpp species.cpp species_keys.cpp)
target_include_directories(rondo_app_api SYSTEM PRIVATE ${Random123_INCLUDE_DIR})
target_link_libraries(rondo_app_api PRIVATE Boost::headers)
