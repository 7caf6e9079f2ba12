target_sources(rondo_app_api PRIVATE migration.cpp particle_store.cpp particles.cpp routing.cpp sorting.cpp
               tile_window.cpp tiles.cpp)
rondo_vector_kernels(rondo_particle_kernels vector_kernels.cpp)
if(RONDO_SANITIZE)
  # Checks of each temporary vector, in unrolled code for every width, would take minutes to compile.
  target_compile_options(rondo_particle_kernels PRIVATE -O1 -fno-sanitize-address-use-after-scope)
endif()
