rondo_example(radix2 SOURCES radix2.cpp LIBRARIES Rondo::app_api)
