target_sources(rondo_job PRIVATE checkpoint_schedule.cpp phase_timer.cpp slow_rank.cpp step_clock.cpp)
