rondo_library(topology affinity.cpp cgroups.cpp cpu_quota.cpp hardware.cpp machine.cpp memory_limit.cpp placement.cpp
              program_start.cpp reservation.cpp)
set_source_files_properties(program_start.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_options(rondo_topology INTERFACE
                    $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--undefined=rondo_before_libraries_start>)
target_link_libraries(rondo_topology PRIVATE PkgConfig::hwloc fmt::fmt)
