rondo_program(plasma_loop SOURCES plasma_loop.cpp LIBRARIES Rondo::app_api)
target_compile_options(plasma_loop PRIVATE -O0)
rondo_test(pic_test SOURCES beams_test.cpp boundaries_test.cpp conductors_test.cpp pic_test.cpp push_test.cpp
           rows_test.cpp self_fields_test.cpp sources_test.cpp TIMEOUT 600)
add_dependencies(pic_test ionisation pic plasma_loop rondo)
rondo_python_test(test_ids.py)
