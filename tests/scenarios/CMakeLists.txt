rondo_program(openmp_probe SOURCES openmp_probe.cpp)
target_compile_options(openmp_probe PRIVATE -fopenmp)
target_link_options(openmp_probe PRIVATE -fopenmp)

rondo_program(cluster_probe SOURCES cluster_probe.cpp LIBRARIES Rondo::launch fmt::fmt)

rondo_test(scenario_test SOURCES one_node_endings_test.cpp one_node_resources_test.cpp
           LIBRARIES Rondo::topology PkgConfig::hwloc)
add_dependencies(scenario_test rondo probe openmp_probe)

rondo_program(hang_probe SOURCES hang_probe.cpp LIBRARIES Rondo::launch fmt::fmt)
rondo_test(clusters_test SOURCES doctor_test.cpp foreign_launchers_test.cpp hangs_test.cpp networks_test.cpp parts_test.cpp
           random_kills_test.cpp remote_start_test.cpp schedulers_test.cpp ship_test.cpp status_test.cpp TIMEOUT 300)
add_dependencies(clusters_test rondo cluster_probe cpi hang_probe probe spawn_merge)

# Sanitized programs are too slow in an emulator.
if(NOT RONDO_SANITIZE)
  add_subdirectory(verbs)
endif()
if(fabric_INCLUDE_DIR AND NOT RONDO_SANITIZE)
  add_subdirectory(fabric)
endif()
