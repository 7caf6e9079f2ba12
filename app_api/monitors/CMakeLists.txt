target_sources(rondo_app_api PRIVATE deck_monitors.cpp)
