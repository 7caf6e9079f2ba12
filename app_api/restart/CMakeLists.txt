target_sources(rondo_job PRIVATE allowed_changes.cpp deck_changes.cpp start_plan.cpp)
