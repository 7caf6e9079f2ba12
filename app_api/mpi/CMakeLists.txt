# calls/profiling.cpp comes first, since a function must be declared weak before it is defined.
rondo_library(mpi
  calls/profiling.cpp
  objects/call.cpp objects/layout.cpp objects/message_buffer.cpp objects/predefined_types.cpp
  objects/request_state.cpp objects/session.cpp
  transfers/intercomm_reduction.cpp transfers/peer_buffers.cpp transfers/point_to_point_call.cpp
  transfers/reduce_operation.cpp
  calls/absent.cpp calls/attributes.cpp calls/cartesian.cpp calls/communicators.cpp calls/environment.cpp
  calls/errors.cpp calls/graphs.cpp calls/groups.cpp calls/info.cpp calls/integer_handles.cpp
  calls/intercommunicators.cpp calls/movement.cpp calls/neighbourhoods.cpp calls/point_to_point.cpp calls/probes.cpp
  calls/reductions.cpp calls/requests.cpp calls/type_constructors.cpp calls/type_uses.cpp
  # In include/, this mpi.h would hide that of any other MPI.
  INSTALL_HEADERS_IN include/rondo-mpi)
target_link_libraries(rondo_mpi PUBLIC Rondo::launch PRIVATE Boost::headers fmt::fmt)
# In one object, a shared library that takes any of these calls takes all, so a program never mixes two copies.
set_target_properties(rondo_mpi PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# The wrappers find Rondo from their own place, so the build folder is laid out as an installation is.
foreach(header IN ITEMS mpi.h rondo/mpi/absent.h rondo/mpi/constants.h rondo/mpi/functions.h rondo/mpi/old_names.h
                        rondo/mpi/types.h)
  configure_file(include/${header} ${PROJECT_BINARY_DIR}/include/rondo-mpi/${header} COPYONLY)
endforeach()

get_target_property(fmt_library fmt::fmt LOCATION)
cmake_path(GET fmt_library PARENT_PATH fmt_folder)
# FindMPI would drop fmt's path, which ends in a version.
set(system_libraries ${hwloc_LINK_LIBRARIES} ${sodium_LINK_LIBRARIES} -L${fmt_folder} -lfmt -l${CMAKE_DL_LIBS} -pthread)
foreach(library IN LISTS hwloc_LINK_LIBRARIES sodium_LINK_LIBRARIES fmt_library)
  cmake_path(GET library PARENT_PATH folder)
  if(NOT folder MATCHES "^(/usr)?/lib(64|/${CMAKE_LIBRARY_ARCHITECTURE})?$")
    list(APPEND system_libraries -Wl,-rpath,${folder})
  endif()
endforeach()
list(REMOVE_DUPLICATES system_libraries)
list(JOIN system_libraries " " system_libraries)
if(RONDO_SANITIZE)
  string(APPEND system_libraries " -fsanitize=${RONDO_SANITIZE}")
endif()

# The C compiler links Rondo's C++, so it must be the sibling of the one that built that. A system's `cc` may be older.
string(REGEX REPLACE "clang\\+\\+([^/]*)$" "clang\\1" c_compiler ${CMAKE_CXX_COMPILER})
string(REGEX REPLACE "[cg]\\+\\+([^/]*)$" "gcc\\1" c_compiler ${c_compiler})
if(c_compiler STREQUAL CMAKE_CXX_COMPILER OR NOT EXISTS ${c_compiler})
  set(c_compiler cc)
endif()

set(wrappers rondo-mpicc rondo-mpicxx)
set(compilers "\${RONDO_CC:-${c_compiler}}" "\${RONDO_CXX:-${CMAKE_CXX_COMPILER}}")
foreach(wrapper compiler IN ZIP_LISTS wrappers compilers)
  configure_file(wrappers/compiler.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${wrapper} @ONLY)
endforeach()
configure_file(wrappers/rondo-mpiexec ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/rondo-mpiexec COPYONLY)
list(TRANSFORM wrappers PREPEND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/)
rondo_install(PROGRAMS ${wrappers} wrappers/rondo-mpiexec DESTINATION bin)
