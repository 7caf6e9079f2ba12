rondo_library(topology machine/affinity.cpp machine/cgroups.cpp machine/hardware.cpp machine/machine.cpp
              machine/program_start.cpp placement/devices.cpp placement/placement.cpp placement/reservation.cpp)
set_source_files_properties(machine/program_start.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_options(rondo_topology INTERFACE
                    $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--undefined=rondo_before_libraries_start>)
target_link_libraries(rondo_topology PRIVATE PkgConfig::hwloc fmt::fmt)
