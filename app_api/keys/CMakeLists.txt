target_sources(rondo_job PRIVATE deck_profiles.cpp declared_keys.cpp key_values.cpp)
