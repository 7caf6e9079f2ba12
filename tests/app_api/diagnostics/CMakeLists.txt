rondo_program(own_measurements SOURCES own_measurements.cpp LIBRARIES Rondo::app_api)
target_compile_options(own_measurements PRIVATE -O0)
rondo_python_test(test_measurements.py)
