rondo_program(pic SOURCES pic/pic.cpp LIBRARIES Rondo::app_api)
