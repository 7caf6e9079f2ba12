target_sources(rondo_app_api PRIVATE message_buffer.cpp message_round.cpp peers.cpp redistribution.cpp)
