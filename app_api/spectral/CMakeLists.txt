target_sources(rondo_app_api PRIVATE fft.cpp line_transform.cpp)
target_link_libraries(rondo_app_api PRIVATE PkgConfig::fftw3)
