rondo_library(comm
  base/call_site.cpp base/code_location.cpp base/host_map.cpp base/rank_hosts.cpp base/source_lines.cpp
  memory/memory_registry.cpp memory/node_memory.cpp
  wait/adaptive_waiter.cpp wait/wake_socket.cpp
  protocol/signature.cpp
  hangs/deadlock_detector.cpp hangs/deadlock_report.cpp hangs/wait_graph.cpp
  trace/rank_trace.cpp trace/trace_buffer.cpp trace/tracer.cpp
  transport/frame_stream.cpp
  shm/collective_buffer.cpp shm/shm_transport.cpp
  tcp/tcp_transport.cpp
  rdma/rdma_device.cpp
  verbs/device.cpp verbs/gids.cpp verbs/ports.cpp verbs/queue_pair.cpp verbs/verbs_transport.cpp
  connect/cluster_network.cpp connect/connect_attempt.cpp connect/connection_manager.cpp connect/connector.cpp
  connect/handshake.cpp connect/host_addresses.cpp connect/listener.cpp connect/service_thread.cpp
  connect/address_table.cpp connect/verbs_negotiator.cpp
  messages/matcher.cpp messages/messenger.cpp messages/rendezvous.cpp messages/send_queue.cpp
  messages/send_receive.cpp messages/credits.cpp messages/diagnostics.cpp
  engine/context.cpp engine/engine.cpp engine/hierarchy.cpp engine/wait_reporter.cpp
  collectives/broadcasts.cpp collectives/collective.cpp collectives/exchanges.cpp collectives/on_host.cpp
  collectives/partials.cpp collectives/preconnect.cpp collectives/reductions.cpp collectives/scans.cpp
  collectives/transfers.cpp
  api/collective_calls.cpp api/endpoint.cpp api/internals.cpp api/message_calls.cpp api/region.cpp api/request.cpp)
target_link_libraries(rondo_comm PUBLIC Rondo::topology
                      PRIVATE Boost::headers fmt::fmt PkgConfig::sodium Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(rondo_comm SYSTEM PUBLIC $<BUILD_INTERFACE:${verbs_INCLUDE_DIR}>)
target_compile_definitions(rondo_comm PRIVATE RONDO_ADDR2LINE="${CMAKE_ADDR2LINE}")
if(fabric_INCLUDE_DIR)
  target_sources(rondo_comm PRIVATE fabric/domains.cpp fabric/fabric_device.cpp fabric/fabric_transport.cpp
                 fabric/survey.cpp connect/fabric_negotiator.cpp)
  target_include_directories(rondo_comm SYSTEM PRIVATE ${fabric_INCLUDE_DIR})
else()
  target_sources(rondo_comm PRIVATE connect/without_fabric.cpp)
endif()

# Asio is parsed once, and apart from the hot code.
get_target_property(sources rondo_comm SOURCES)
foreach(source IN LISTS sources)
  string(REPLACE api/collective_calls collectives/calls path ${source})
  string(REGEX MATCH "^(connect|collectives|trace)" group ${path})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP comm_${group})
endforeach()
set_target_properties(rondo_comm PROPERTIES UNITY_BUILD_MODE GROUP)
