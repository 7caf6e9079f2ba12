// Preloaded in front of libibverbs, it injects faults into a real device:
//   REFUSE_QUEUE_PAIR=K    refuses a process's K-th queue pair, and all after it
//   REFUSE_REGISTRATION=K  does the same for registrations of memory
//   COUNT_REGISTRATIONS=1  prints the number of each registration
//   GO_DEAF_ON=FILE        once the file exists, makes the only queue pair drop every packet, and removes the file
//   HOLD_TRANSFER_BY=FILE  makes the file at an RDMA read or write of data, and holds that while the file exists
//   HIDE_GID=I             leaves a hole in the GID table
//   SPOIL_GID=I            makes an entry an address that nobody has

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
  return queue_pair;
}

int ibv_destroy_qp(ibv_qp* qp) {
  queue_pair_is_gone = true;
  return real<decltype(ibv_destroy_qp)>("ibv_destroy_qp")(qp);
}

#undef ibv_reg_mr
ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, size_t length, int access) {
  static long made = 0;
  if (made + 1 == setting("REFUSE_REGISTRATION")) return nullptr;
  ++made;
  if (setting("COUNT_REGISTRATIONS") == 1) std::fprintf(stderr, "registration %ld\n", made);
  return real<decltype(ibv_reg_mr)>("ibv_reg_mr")(pd, addr, length, access);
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
