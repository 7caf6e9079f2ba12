// Preloaded in front of libibverbs, it injects faults into a real device:
//   REFUSE_QUEUE_PAIR=K    refuses a process's K-th queue pair, and all after it
//   REFUSE_REGISTRATION=K  does the same for registrations of memory
//   COUNT_REGISTRATIONS=1  prints the number of each registration
//   GO_DEAF_ON=FILE        once the file exists, makes the only queue pair drop every packet, and removes the file
//   HOLD_TRANSFER_BY=FILE  makes the file at an RDMA read or write of data, and holds that while the file exists
//   NO_INLINE=1            grants no inline data, whatever is asked for, and refuses a request that has some
//   SHOW_PATH=1            prints the service level and traffic class of each path, and the ordering of each
//   registration CLAIM_INFINIBAND=1     says that the port's link layer is InfiniBand HIDE_GID=I             leaves a
//   hole in the GID table SPOIL_GID=I            makes an entry an address that nobody has

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>
#include <utility>

namespace {

long setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtol(value, nullptr, 10) : -1;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libibverbs.so.1", RTLD_NOW), name));
}

void go_deaf_on(const char* file, ibv_qp* queue_pair) {
  while (!std::filesystem::exists(file)) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_RESET;
  if (real<decltype(ibv_modify_qp)>("ibv_modify_qp")(queue_pair, &attributes, IBV_QP_STATE) != 0) std::abort();
  std::filesystem::remove(file);
}

std::atomic<bool> queue_pair_is_gone = false;
decltype(ibv_context_ops::post_send) real_post_send = nullptr;

/// Soft-RoCE ends a read or write within the call that posts it, which a card does not.
int hold_transfer(ibv_qp* queue_pair, ibv_send_wr* request, ibv_send_wr** refused) {
  // The read that proves a path is not signalled.
  const bool moves_data = (request->opcode == IBV_WR_RDMA_READ || request->opcode == IBV_WR_RDMA_WRITE) &&
                          (request->send_flags & IBV_SEND_SIGNALED) != 0;
  if (!moves_data) return real_post_send(queue_pair, request, refused);
  const char* file = std::getenv("HOLD_TRANSFER_BY");
  std::ofstream(file).close();
  std::thread([=, held = *request, part = *request->sg_list]() mutable {
    while (std::filesystem::exists(file)) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    held.sg_list = &part;
    ibv_send_wr* refused_later = nullptr;
    if (!queue_pair_is_gone && real_post_send(queue_pair, &held, &refused_later) != 0) std::abort();
  }).detach();
  return 0;
}

int refuse_inline(ibv_qp* queue_pair, ibv_send_wr* request, ibv_send_wr** refused) {
  return (request->send_flags & IBV_SEND_INLINE) != 0 ? EINVAL : real_post_send(queue_pair, request, refused);
}

}  // namespace

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  static long made = 0;
  if (made + 1 == setting("REFUSE_QUEUE_PAIR")) {
    errno = ENOMEM;
    return nullptr;
  }
  ++made;
  ibv_qp* queue_pair = real<decltype(ibv_create_qp)>("ibv_create_qp")(pd, qp_init_attr);
  if (const char* file = std::getenv("GO_DEAF_ON")) std::thread(go_deaf_on, file, queue_pair).detach();
  if (std::getenv("HOLD_TRANSFER_BY") != nullptr)
    real_post_send = std::exchange(pd->context->ops.post_send, hold_transfer);
  if (setting("NO_INLINE") == 1) {
    qp_init_attr->cap.max_inline_data = 0;
    if (made == 1) real_post_send = std::exchange(pd->context->ops.post_send, refuse_inline);
  }
  return queue_pair;
}

int ibv_destroy_qp(ibv_qp* qp) {
  queue_pair_is_gone = true;
  return real<decltype(ibv_destroy_qp)>("ibv_destroy_qp")(qp);
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, size_t length, uint64_t iova, unsigned int access) {
  static long made = 0;
  if (made + 1 == setting("REFUSE_REGISTRATION")) return nullptr;
  ++made;
  if (setting("COUNT_REGISTRATIONS") == 1) std::fprintf(stderr, "registration %ld\n", made);
  if (setting("SHOW_PATH") == 1)
    std::fprintf(stderr, "%s bytes %s\n", length == 8 ? "polled" : "other",
                 (access & IBV_ACCESS_RELAXED_ORDERING) != 0 ? "relaxed" : "in order");
  return real<decltype(ibv_reg_mr_iova2)>("ibv_reg_mr_iova2")(pd, addr, length, iova, access);
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  if (setting("SHOW_PATH") == 1 && (attr_mask & IBV_QP_AV) != 0)
    std::fprintf(stderr, "level %d, class %d\n", attr->ah_attr.sl, attr->ah_attr.grh.traffic_class);
  return real<decltype(ibv_modify_qp)>("ibv_modify_qp")(qp, attr, attr_mask);
}

#undef ibv_query_port
int ibv_query_port(ibv_context* context, uint8_t port_num, _compat_ibv_port_attr* port_attr) {
  const int result = real<decltype(ibv_query_port)>("ibv_query_port")(context, port_num, port_attr);
  if (setting("CLAIM_INFINIBAND") == 1)
    reinterpret_cast<ibv_port_attr*>(port_attr)->link_layer = IBV_LINK_LAYER_INFINIBAND;
  return result;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the name is libibverbs' own
ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, size_t max_entries, uint32_t flags,
                             size_t entry_size) {
  const ssize_t count =
      real<decltype(_ibv_query_gid_table)>("_ibv_query_gid_table")(context, entries, max_entries, flags, entry_size);
  for (ibv_gid_entry* entry = entries; entry < entries + count; ++entry) {
    if (entry->gid_index == setting("SPOIL_GID")) entry->gid.raw[15] += 100;
  }
  const auto is_hidden = [](const ibv_gid_entry& entry) { return entry.gid_index == setting("HIDE_GID"); };
  return count < 0 ? count : std::remove_if(entries, entries + count, is_hidden) - entries;
}
