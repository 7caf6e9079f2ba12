rondo_library(topology cpu_quota.cpp)
target_link_libraries(rondo_topology PRIVATE PkgConfig::hwloc fmt::fmt)
