rondo_example(spawn_merge SOURCES spawn_merge.cpp LIBRARIES Rondo::launch)
