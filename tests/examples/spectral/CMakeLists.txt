rondo_test(spectral_test SOURCES spectral_test.cpp CORES 2)
add_dependencies(spectral_test rondo heat npb_ft radix2 taylor_green)
