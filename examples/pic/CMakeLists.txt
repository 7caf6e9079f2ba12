rondo_example(pic SOURCES pic.cpp LIBRARIES Rondo::app_api)
