cmake_minimum_required(VERSION 3.22)
project(Rondo VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Particle and FFT simulations with their own communication and launch runtime")

option(RONDO_FRAMEWORK "Build app_api and the examples, which need Kokkos; off leaves the runtime alone" ON)
option(RONDO_TESTS "Build the tests" OFF)
option(RONDO_NATIVE "Use every instruction of the building machine; turn off for nodes older than it" ON)
set(RONDO_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")
option(RONDO_WERROR "Treat warnings as errors" OFF)

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(topology)
add_subdirectory(comm)
add_subdirectory(launch)
if(RONDO_FRAMEWORK)
  add_subdirectory(app_api)
  add_subdirectory(examples)
endif()
if(RONDO_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
