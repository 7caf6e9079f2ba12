rondo_test(topology_test SOURCES cgroups_test.cpp cpu_quota_test.cpp devices_test.cpp hardware_test.cpp
           placement_test.cpp reservation_test.cpp LIBRARIES Rondo::topology PkgConfig::hwloc)
