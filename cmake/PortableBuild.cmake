# cpack runs this first. A package goes to other machines, so it gets a build of its own: for any processor of the
# architecture, on Debian's Kokkos, and whatever options this build folder has.
# `cpack -D CPACK_RONDO_AS_BUILT=ON` packs this folder's build instead.

if(CPACK_RONDO_AS_BUILT OR NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

set(portable ${CPACK_RONDO_BINARY_DIR}/portable)
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set(ENV{CXXFLAGS})
set(ENV{Kokkos_ROOT})
if(NOT DEFINED ENV{CMAKE_BUILD_PARALLEL_LEVEL})
  set(ENV{CMAKE_BUILD_PARALLEL_LEVEL} ${cores})
endif()

execute_process(COMMAND ${CMAKE_COMMAND} --log-level=WARNING -G ${CPACK_CMAKE_GENERATOR} -S ${CPACK_RONDO_SOURCE_DIR}
                        -B ${portable} -DRONDO_ARCH= -DRONDO_LAUNCHER=/usr/bin/rondo -DCMAKE_PREFIX_PATH=/usr
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_COMMAND} --build ${portable} COMMAND_ERROR_IS_FATAL ANY)
set(CPACK_INSTALL_CMAKE_PROJECTS ${portable} Rondo ALL /)
