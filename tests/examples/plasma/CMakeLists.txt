rondo_test(pic_test SOURCES pic_test.cpp TIMEOUT 600)
add_dependencies(pic_test pic rondo)
