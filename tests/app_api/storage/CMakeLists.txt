rondo_program(stateful SOURCES faulty_disk.cpp stateful_simulation.cpp LIBRARIES Rondo::app_api)
set_source_files_properties(faulty_disk.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
rondo_test(storage_test SOURCES changes_test.cpp crashes_test.cpp formats_test.cpp restart_test.cpp results_test.cpp
           stopping_test.cpp writers_test.cpp TIMEOUT 600)
add_dependencies(storage_test heat stateful ionisation pic rondo taylor_green toy)

# Debian's own Python, which is the one that has its h5py.
add_test(NAME snapshots_test COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/snapshots_test.py)
set_tests_properties(snapshots_test PROPERTIES TIMEOUT 300 ENVIRONMENT_MODIFICATION
                     "PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin;PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/bin")
