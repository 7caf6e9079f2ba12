target_sources(rondo_app_api PRIVATE compiler.cpp formula.cpp)
