rondo_library(app_api)
target_link_libraries(rondo_app_api PUBLIC Rondo::launch rondo_kokkos PRIVATE fmt::fmt)
# Without these a loop with a square root or a guarded division does not vectorise. Neither changes a result.
target_compile_options(rondo_app_api PRIVATE -fno-math-errno -fno-trapping-math)
# Left to itself, a compiler may fuse a product and a sum in a loop's vector body and not in its remainder. A value
# would then depend on where its rank's share begins.
target_compile_options(rondo_app_api PUBLIC -ffp-contract=off)

target_include_directories(rondo_app_api SYSTEM PUBLIC ${Random123_INCLUDE_DIR})

add_subdirectory(job)
add_subdirectory(grid)
add_subdirectory(storage)
add_subdirectory(spectral)
add_subdirectory(particles)
add_subdirectory(solvers)
add_subdirectory(plasma)
