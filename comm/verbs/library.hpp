#pragma once

#include <infiniband/verbs.h>

namespace rondo::comm {

/// The functions of libibverbs, found when they are first needed, so that a program starts on a machine without it.
/// Those that move data are inline in its header and need no entry here.
class VerbsLibrary {
  // These come first, since the members below are initialised through them.
  static void* load();
  static void* find(const char* name);
  void* handle_ = load();

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator
#define RONDO_VERB(name, symbol) decltype(&::symbol) name = reinterpret_cast<decltype(&::symbol)>(find(#symbol))
  RONDO_VERB(is_fork_initialized, ibv_is_fork_initialized);
  RONDO_VERB(fork_init, ibv_fork_init);
  RONDO_VERB(get_device_list, ibv_get_device_list);
  RONDO_VERB(free_device_list, ibv_free_device_list);
  RONDO_VERB(open_device, ibv_open_device);
  RONDO_VERB(close_device, ibv_close_device);
  RONDO_VERB(query_device, ibv_query_device);
  RONDO_VERB(query_port, ibv_query_port);
  RONDO_VERB(query_gid_table, _ibv_query_gid_table);
  RONDO_VERB(alloc_pd, ibv_alloc_pd);
  RONDO_VERB(dealloc_pd, ibv_dealloc_pd);
  RONDO_VERB(reg_mr, ibv_reg_mr);
  RONDO_VERB(dereg_mr, ibv_dereg_mr);
  RONDO_VERB(create_comp_channel, ibv_create_comp_channel);
  RONDO_VERB(destroy_comp_channel, ibv_destroy_comp_channel);
  RONDO_VERB(create_cq, ibv_create_cq);
  RONDO_VERB(destroy_cq, ibv_destroy_cq);
  RONDO_VERB(get_cq_event, ibv_get_cq_event);
  RONDO_VERB(ack_cq_events, ibv_ack_cq_events);
  RONDO_VERB(create_srq, ibv_create_srq);
  RONDO_VERB(modify_srq, ibv_modify_srq);
  RONDO_VERB(destroy_srq, ibv_destroy_srq);
  RONDO_VERB(create_qp, ibv_create_qp);
  RONDO_VERB(modify_qp, ibv_modify_qp);
  RONDO_VERB(destroy_qp, ibv_destroy_qp);
  RONDO_VERB(get_async_event, ibv_get_async_event);
  RONDO_VERB(ack_async_event, ibv_ack_async_event);
  RONDO_VERB(event_type_str, ibv_event_type_str);
  RONDO_VERB(port_state_str, ibv_port_state_str);
  RONDO_VERB(wc_status_str, ibv_wc_status_str);
#undef RONDO_VERB
};

}  // namespace rondo::comm
