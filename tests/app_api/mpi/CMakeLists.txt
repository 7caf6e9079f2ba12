rondo_program(lender SOURCES lender.cpp LIBRARIES Rondo::mpi)
rondo_test(mpi_test SOURCES mpi_test.cpp)
add_dependencies(mpi_test lender rondo)
