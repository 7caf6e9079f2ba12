rondo_program(ionisation SOURCES ionisation.cpp LIBRARIES Rondo::app_api)
