add_subdirectory(pic)
