rondo_library(app_api)
target_link_libraries(rondo_app_api PUBLIC Rondo::launch rondo_kokkos
                      PRIVATE rondo_deck Boost::headers rondo_program_options PkgConfig::hdf5 PkgConfig::sodium fmt::fmt)
# The kernels in the headers must round in a user's program as they do in the library.
target_compile_options(rondo_app_api INTERFACE -ffp-contract=off)
target_include_directories(rondo_app_api SYSTEM PUBLIC ${Random123_INCLUDE_DIR})

# The step loop and the writing of files are not hot enough to repay the time of full optimisation. Each is compiled in
# one batch, with the library's flags otherwise.
foreach(part rondo_job rondo_storage)
  add_library(${part} OBJECT)
  target_link_libraries(${part} PRIVATE Rondo::launch rondo_kokkos Boost::headers PkgConfig::hdf5 PkgConfig::sodium
                        fmt::fmt)
  target_include_directories(${part} PRIVATE include)
  target_include_directories(${part} SYSTEM PRIVATE ${Random123_INCLUDE_DIR})
  rondo_compile(${part})
  set_target_properties(${part} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${part} PRIVATE $<$<CONFIG:Release>:-O1>)
  target_sources(rondo_app_api PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()

# rondo_vector_kernels(NAME SOURCE...) adds sources that Highway compiles once for each kind of vector, of which the best
# is chosen when the program runs. They see neither Kokkos nor RONDO_ARCH. Each includes itself, so none is in a batch.
function(rondo_vector_kernels name)
  add_library(${name} OBJECT ${ARGN})
  rondo_compile(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/app_api/include)
  target_link_libraries(${name} PRIVATE PkgConfig::hwy)
  # Vectors without a fused multiply-add would round differently, and those of unknown length cannot be members.
  target_compile_definitions(${name} PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
  if(RONDO_SANITIZE)
    # Checks of each temporary vector, in unrolled code for every width, would take minutes to compile.
    target_compile_options(${name} PRIVATE -O1 -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(rondo_app_api PRIVATE $<TARGET_OBJECTS:${name}>)
  target_link_libraries(rondo_app_api PRIVATE $<LINK_ONLY:PkgConfig::hwy>)
endfunction()

# Each folder uses only those above it.
add_subdirectory(array)
add_subdirectory(profiles)
add_subdirectory(keys)
add_subdirectory(redistribute)
add_subdirectory(grid)
add_subdirectory(spectral)
add_subdirectory(particles)
add_subdirectory(balance)
add_subdirectory(tables)
add_subdirectory(sources)
add_subdirectory(electrodes)
add_subdirectory(files)
add_subdirectory(storage)
add_subdirectory(timing)
add_subdirectory(results)
add_subdirectory(restart)
add_subdirectory(job)
add_subdirectory(species)
add_subdirectory(solvers)
add_subdirectory(plasma)
