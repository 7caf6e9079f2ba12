rondo_example(heat SOURCES heat.cpp LIBRARIES Rondo::app_api)
