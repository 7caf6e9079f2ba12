rondo_example(taylor_green SOURCES taylor_green.cpp LIBRARIES Rondo::app_api)
