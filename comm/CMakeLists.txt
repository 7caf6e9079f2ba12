rondo_library(comm
  collective_calls.cpp context.cpp endpoint.cpp engine.cpp message_calls.cpp request.cpp signature.cpp
  collectives/collective.cpp collectives/movement.cpp collectives/reductions.cpp collectives/sparse_exchange.cpp
  messages/matcher.cpp messages/messenger.cpp messages/outbox.cpp messages/transfer.cpp
  shm/board.cpp shm/node_memory.cpp shm/shm_transport.cpp
  wait/adaptive_waiter.cpp wait/doorbell.cpp)
target_link_libraries(rondo_comm PUBLIC Rondo::topology PRIVATE Boost::headers fmt::fmt)
