rondo_parallel_test(traffic_test RANKS 1 2 5 SOURCES ../numerics/main.cpp traffic_test.cpp LIBRARIES Rondo::app_api)
rondo_program(data_probe SOURCES data_probe.cpp LIBRARIES Rondo::app_api fmt::fmt)
rondo_test(data_jobs_test SOURCES data_jobs_test.cpp)
add_dependencies(data_jobs_test data_probe traffic_test rondo)
