target_sources(rondo_app_api PRIVATE fft.cpp fft_plan.cpp line_kernel.cpp line_transform.cpp long_line.cpp modes.cpp
               pass.cpp transpose.cpp)
target_link_libraries(rondo_app_api PRIVATE PkgConfig::fftw3)
