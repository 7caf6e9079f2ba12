rondo_example(cpi SOURCES cpi.cpp LIBRARIES Rondo::launch)
