rondo_library(app_api)
target_link_libraries(rondo_app_api PUBLIC Rondo::launch rondo_kokkos)

add_subdirectory(job)
