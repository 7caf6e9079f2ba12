target_sources(rondo_app_api PRIVATE average.cpp deck_diagnostics.cpp definition.cpp electrode_shapes.cpp
               histogram.cpp plasma_fields.cpp probe.cpp snapshot_extras.cpp species_fields.cpp)
