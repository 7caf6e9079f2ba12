#pragma once

#include <infiniband/verbs.h>

#include "comm/rdma/shared_library.hpp"

namespace rondo::comm {

/// The functions of libibverbs. Those that move data are inline in its header and need no entry here.
class VerbsLibrary {
  SharedLibrary library_{"libibverbs", "rdma-core 35"};

 public:
  RONDO_FUNCTION(is_fork_initialized, ibv_is_fork_initialized);
  RONDO_FUNCTION(fork_init, ibv_fork_init);
  RONDO_FUNCTION(get_device_list, ibv_get_device_list);
  RONDO_FUNCTION(free_device_list, ibv_free_device_list);
  RONDO_FUNCTION(open_device, ibv_open_device);
  RONDO_FUNCTION(close_device, ibv_close_device);
  RONDO_FUNCTION(query_device, ibv_query_device);
  RONDO_FUNCTION(query_port, ibv_query_port);
  RONDO_FUNCTION(query_gid_table, _ibv_query_gid_table);
  RONDO_FUNCTION(query_pkey, ibv_query_pkey);
  RONDO_FUNCTION(alloc_pd, ibv_alloc_pd);
  RONDO_FUNCTION(dealloc_pd, ibv_dealloc_pd);
  RONDO_FUNCTION(reg_mr, ibv_reg_mr_iova2);
  RONDO_FUNCTION(dereg_mr, ibv_dereg_mr);
  RONDO_FUNCTION(create_comp_channel, ibv_create_comp_channel);
  RONDO_FUNCTION(destroy_comp_channel, ibv_destroy_comp_channel);
  RONDO_FUNCTION(create_cq, ibv_create_cq);
  RONDO_FUNCTION(destroy_cq, ibv_destroy_cq);
  RONDO_FUNCTION(get_cq_event, ibv_get_cq_event);
  RONDO_FUNCTION(ack_cq_events, ibv_ack_cq_events);
  RONDO_FUNCTION(create_srq, ibv_create_srq);
  RONDO_FUNCTION(modify_srq, ibv_modify_srq);
  RONDO_FUNCTION(destroy_srq, ibv_destroy_srq);
  RONDO_FUNCTION(create_qp, ibv_create_qp);
  RONDO_FUNCTION(modify_qp, ibv_modify_qp);
  RONDO_FUNCTION(destroy_qp, ibv_destroy_qp);
  RONDO_FUNCTION(get_async_event, ibv_get_async_event);
  RONDO_FUNCTION(ack_async_event, ibv_ack_async_event);
  RONDO_FUNCTION(event_type_str, ibv_event_type_str);
  RONDO_FUNCTION(port_state_str, ibv_port_state_str);
  RONDO_FUNCTION(wc_status_str, ibv_wc_status_str);
};

}  // namespace rondo::comm
