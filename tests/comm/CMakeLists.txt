rondo_test(comm_test
  SOURCES beds/fibres.cpp beds/processes.cpp collectives_test.cpp connecting_test.cpp detector_test.cpp
          footprint.cpp independence_test.cpp messages_test.cpp mismatch_test.cpp ports_test.cpp reductions_test.cpp
          regions_test.cpp scale_test.cpp scenarios_test.cpp tcp_test.cpp waiting_scenarios_test.cpp
  LIBRARIES simulator)
set_target_properties(comm_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# Inlined into its callers, the replacement for operator new looks to the compiler like a mismatched malloc.
set_source_files_properties(footprint.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# It replaces sched_yield, so it is a program of its own.
rondo_test(waiter_test SOURCES waiter_test.cpp LIBRARIES Rondo::comm)

# It replaces mmap. CI also builds it, alone, under ThreadSanitizer.
rondo_test(threads_test SOURCES threads_test.cpp LIBRARIES Rondo::comm)
target_link_options(threads_test PRIVATE LINKER:--wrap=mmap,--wrap=munmap)

rondo_program(unbalanced SOURCES unbalanced.cpp LIBRARIES Rondo::launch)
