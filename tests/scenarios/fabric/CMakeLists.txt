add_library(strict_fabric MODULE strict_fabric.cpp)
target_include_directories(strict_fabric SYSTEM PRIVATE ${fabric_INCLUDE_DIR})
set_target_properties(strict_fabric PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
rondo_compile(strict_fabric)

rondo_test(fabric_test SOURCES fabric_test.cpp TIMEOUT 1200)
add_dependencies(fabric_test rondo comm_test cluster_probe probe spawn_merge strict_fabric transfer_probe)
