add_subdirectory(plasma)
add_subdirectory(spectral)
