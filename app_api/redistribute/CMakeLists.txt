target_sources(rondo_app_api PRIVATE exchange.cpp mailbag.cpp)
