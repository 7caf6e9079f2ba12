rondo_program(cpi SOURCES cpi.cpp LIBRARIES Rondo::launch)
