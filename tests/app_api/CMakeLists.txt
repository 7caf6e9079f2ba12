rondo_program(toy SOURCES toy_simulation.cpp LIBRARIES Rondo::app_api fmt::fmt)
rondo_test(job_test SOURCES job_test.cpp)
add_dependencies(job_test toy rondo)
add_subdirectory(numerics)
