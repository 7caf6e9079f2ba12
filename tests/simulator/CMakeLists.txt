find_package(Boost REQUIRED COMPONENTS context)

add_library(simulator STATIC fibre.cpp fibre_waiter.cpp model_connects.cpp model_network.cpp simulation.cpp)
target_link_libraries(simulator PUBLIC Rondo::comm PRIVATE Boost::context fmt::fmt)
rondo_compile(simulator)

rondo_test(simulator_test
  SOURCES programs/generator.cpp programs/collectives.cpp programs/deadlocks.cpp programs/groups.cpp programs/messages.cpp
          programs/program.cpp programs/trial.cpp credits_test.cpp faults_test.cpp hierarchy_test.cpp
          programs_test.cpp rendezvous_test.cpp storm_test.cpp
  LIBRARIES simulator)
set_target_properties(simulator_test PROPERTIES UNITY_BUILD_BATCH_SIZE 7)

# Only the Serial backend lets ranks take turns in one process, and a sanitizer has a heap of its own.
if(RONDO_FRAMEWORK AND NOT RONDO_SANITIZE AND NOT Kokkos_ENABLE_OPENMP AND NOT Kokkos_ENABLE_CUDA)
  add_subdirectory(framework)
endif()
