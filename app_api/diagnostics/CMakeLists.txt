target_sources(rondo_app_api PRIVATE average.cpp average_keys.cpp deck_diagnostics.cpp definition.cpp electrode_shapes.cpp
               histogram.cpp histogram_keys.cpp measurement_keys.cpp plasma_fields.cpp probe.cpp probe_keys.cpp
               snapshot_extras.cpp species_fields.cpp)
