# simulated_runtime.cpp takes the place of launch/rank. It must define all of that which the framework calls, or else
# the linker takes the real one too, and reports the rest as defined twice.
rondo_test(scaling_test
  SOURCES scaling_test.cpp simulated_runtime.cpp ${PROJECT_SOURCE_DIR}/launch/report/console.cpp
          ${PROJECT_SOURCE_DIR}/launch/report/failure.cpp
  LIBRARIES Rondo::app_api simulator)
target_compile_options(scaling_test PRIVATE $<$<CONFIG:Release>:-O1>)
