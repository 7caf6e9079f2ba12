rondo_library(topology affinity.cpp cgroups.cpp cpu_quota.cpp hardware.cpp machine.cpp memory_limit.cpp placement.cpp
              reservation.cpp)
target_link_libraries(rondo_topology PRIVATE PkgConfig::hwloc fmt::fmt)
