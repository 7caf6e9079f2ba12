rondo_program(transfer_probe SOURCES transfer_probe.cpp LIBRARIES Rondo::launch Boost::headers fmt::fmt)

add_library(faulty_verbs MODULE faulty_verbs.cpp)
target_include_directories(faulty_verbs SYSTEM PRIVATE ${verbs_INCLUDE_DIR})
set_target_properties(faulty_verbs PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
rondo_compile(faulty_verbs)

rondo_test(verbs_test SOURCES failing_node_test.cpp verbs_test.cpp TIMEOUT 1200)
add_dependencies(verbs_test rondo comm_test cluster_probe cpi faulty_verbs probe spawn_merge transfer_probe)
