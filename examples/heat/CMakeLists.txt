rondo_program(heat SOURCES heat.cpp LIBRARIES Rondo::app_api)
