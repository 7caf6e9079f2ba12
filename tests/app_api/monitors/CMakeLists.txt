rondo_program(own_monitors SOURCES own_monitors.cpp LIBRARIES Rondo::app_api)
target_compile_options(own_monitors PRIVATE -O0)
rondo_python_test(test_monitors.py)
