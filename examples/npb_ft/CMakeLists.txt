rondo_example(npb_ft SOURCES npb_ft.cpp LIBRARIES Rondo::app_api)
