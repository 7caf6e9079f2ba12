rondo_program(pic SOURCES pic.cpp LIBRARIES Rondo::app_api)
