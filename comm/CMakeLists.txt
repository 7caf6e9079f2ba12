add_library(rondo_comm INTERFACE)
add_library(Rondo::comm ALIAS rondo_comm)
target_include_directories(rondo_comm INTERFACE include)
target_link_libraries(rondo_comm INTERFACE Rondo::topology)
