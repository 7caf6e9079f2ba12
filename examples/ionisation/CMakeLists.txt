rondo_example(ionisation SOURCES ionisation.cpp LIBRARIES Rondo::app_api)
