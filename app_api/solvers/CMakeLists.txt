target_sources(rondo_app_api PRIVATE electrostatic.cpp electrostatic_keys.cpp poisson.cpp)
