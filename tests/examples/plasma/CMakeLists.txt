rondo_test(pic_test SOURCES beams_test.cpp pic_test.cpp TIMEOUT 600)
add_dependencies(pic_test ionisation pic rondo)
