rondo_program(probe SOURCES probe.cpp LIBRARIES Rondo::launch fmt::fmt Threads::Threads)

rondo_test(launch_test SOURCES command_test.cpp console_test.cpp failure_test.cpp hosts_test.cpp many_hosts_test.cpp
           options_test.cpp resources_test.cpp run_test.cpp spawn_test.cpp starting_test.cpp status_text_test.cpp
           trace_test.cpp wire_test.cpp
           LIBRARIES rondo_launcher PkgConfig::hwloc)
add_dependencies(launch_test rondo probe cluster_probe cpi spawn_merge)

rondo_test(deck_test SOURCES deck_test.cpp intervals_test.cpp LIBRARIES rondo_deck)
