rondo_test(pic_test SOURCES pic_test.cpp)
add_dependencies(pic_test pic rondo)
