add_subdirectory(plasma)
