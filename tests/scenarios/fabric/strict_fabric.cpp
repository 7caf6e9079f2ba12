// Preloaded in front of libfabric, it makes the tcp provider demand all that any provider for real hardware does, and
// aborts the process at a breach:
//   - local buffers are registered, and registrations are bound to the endpoint and get their keys from the provider;
//   - each operation has a context that the provider may write over;
//   - nothing is sent until the queue is polled, and then in reverse order;
//   - messages and transfers are short, and now and then there is no room;
//   - opening the fabric takes the handler of SIGSEGV.
// These variables add to that:
//   PROVIDER_NAME=NAME  gives the provider another name
//   LOSE_MESSAGES=1     drops everything that is sent
//   FAIL_ON=FILE        once the file exists, makes each send fail
//   LONG_MESSAGES=1     allows 1 MiB
//   LOSE_ON=FILE        once the file exists, drops one injected message, and removes the file
//   REFUSE_ENDPOINT=1   has no endpoint left

#include <dlfcn.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace {

const std::size_t longest_message = std::getenv("LONG_MESSAGES") != nullptr ? 1 << 20 : 6000;
constexpr std::size_t longest_inject = 96;
constexpr int modes = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;

struct Region {
  const char* start;
  std::size_t length;
  std::uint64_t access;
  void* descriptor;
  std::uint64_t key;
  bool is_bound = false;
};

/// A process has one endpoint, and Rondo calls from one thread at a time. The state outlasts static destructors.
struct State {
  std::map<fid*, Region> regions;
  std::set<void*> contexts;
  std::vector<std::function<ssize_t()>> held;
  std::vector<void*> failed;
  std::uint64_t calls = 0;

  fi_ops_fabric fabric;
  fi_ops_domain domain;
  fi_ops_mr registration;
  fi_ops region;
  fi_ops endpoint;
  fi_ops_msg messages;
  fi_ops_rma transfers;
  fi_ops_cq queue;
};
State& real = *new State();

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "the provider's rules are broken: %s\n", what);
  std::abort();
}

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libfabric.so.1", RTLD_NOW), name));
}

/// Gives an object a table of its own to change, and keeps the provider's.
template <class Table>
Table& replace(Table*& table, Table& original) {
  static Table copy;
  copy = original = *table;
  return *(table = &copy);
}

/// Returns the provider's own descriptor.
void* check_buffer(const iovec& buffer, void* descriptor, std::uint64_t access) {
  const auto entry = real.regions.find(static_cast<fid*>(descriptor));
  require(entry != real.regions.end(), "a buffer has no descriptor");
  const Region& region = entry->second;
  const char* start = static_cast<const char*>(buffer.iov_base);
  require(start >= region.start && start + buffer.iov_len <= region.start + region.length,
          "a buffer is not registered");
  require((region.access & access) != 0, "a registration lacks the right");
  require(buffer.iov_len <= longest_message, "a message is too long");
  return region.descriptor;
}

void take_context(void* context) {
  require(context != nullptr && real.contexts.insert(context).second, "a context is missing or in use");
  std::memset(context, 0xa5, sizeof(fi_context2));
}

void return_context(void* context) {
  require(real.contexts.erase(context) == 1, "a completion has no context");
  const std::string scribble(sizeof(fi_context2), '\xa5');
  require(std::memcmp(context, scribble.data(), scribble.size()) == 0, "a context was changed while in use");
}

ssize_t hold(void* context, std::function<ssize_t()> post) {
  if (++real.calls % 7 == 0 || real.held.size() >= 64) return -FI_EAGAIN;
  if (context != nullptr) take_context(context);
  if (const char* file = std::getenv("LOSE_ON"); file != nullptr && context == nullptr && unlink(file) == 0) return 0;
  const char* file = std::getenv("FAIL_ON");
  if (file != nullptr && access(file, F_OK) == 0) {
    real.failed.push_back(context);
  } else if (std::getenv("LOSE_MESSAGES") == nullptr) {
    real.held.push_back(std::move(post));
  }
  return 0;
}

ssize_t send(fid_ep* endpoint, const fi_msg* message, std::uint64_t flags) {
  void* descriptor = check_buffer(*message->msg_iov, *message->desc, FI_SEND);
  return hold(message->context, [=, copy = *message, buffer = *message->msg_iov]() mutable {
    copy.msg_iov = &buffer;
    copy.desc = &descriptor;
    return real.messages.sendmsg(endpoint, &copy, flags);
  });
}

ssize_t inject(fid_ep* endpoint, const void* start, std::size_t length, fi_addr_t to) {
  require(length <= longest_inject, "a message is too long to inject");
  return hold(nullptr, [=, copy = std::string(static_cast<const char*>(start), length)] {
    return real.messages.inject(endpoint, copy.data(), length, to);
  });
}

ssize_t receive(fid_ep* endpoint, void* start, std::size_t length, void* descriptor, fi_addr_t from, void* context) {
  if (++real.calls % 7 == 0) return -FI_EAGAIN;
  const ssize_t result =
      real.messages.recv(endpoint, start, length, check_buffer({start, length}, descriptor, FI_RECV), from, context);
  if (result == 0) take_context(context);
  return result;
}

template <bool is_read>
ssize_t transfer(fid_ep* endpoint, const fi_msg_rma* message, std::uint64_t flags) {
  require(is_read || (flags & FI_DELIVERY_COMPLETE) != 0, "a write may be overtaken by the news of it");
  void* descriptor = check_buffer(*message->msg_iov, *message->desc, is_read ? FI_READ : FI_WRITE);
  return hold(message->context, [=, copy = *message, here = *message->msg_iov, there = *message->rma_iov]() mutable {
    copy.msg_iov = &here;
    copy.rma_iov = &there;
    copy.desc = &descriptor;
    return (is_read ? real.transfers.readmsg : real.transfers.writemsg)(endpoint, &copy, flags);
  });
}

ssize_t read_queue(fid_cq* queue, void* entries, std::size_t most) {
  if (!real.failed.empty()) return -FI_EAVAIL;
  for (std::size_t i = real.held.size(); i-- > 0;) {
    const ssize_t result = real.held[i]();
    require(result == 0 || result == -FI_EAGAIN, "the provider refuses an operation");
    if (result == 0) real.held.erase(real.held.begin() + static_cast<std::ptrdiff_t>(i));
  }
  const ssize_t count = real.queue.read(queue, entries, most);
  for (ssize_t i = 0; i < count; ++i) return_context(static_cast<fi_cq_msg_entry*>(entries)[i].op_context);
  return count;
}

ssize_t read_error(fid_cq* queue, fi_cq_err_entry* entry, std::uint64_t flags) {
  if (real.failed.empty() && real.queue.readerr(queue, entry, flags) != 1) return -FI_EAGAIN;
  if (!real.failed.empty()) {
    entry->op_context = real.failed.back();
    entry->err = FI_EHOSTUNREACH;
    real.failed.pop_back();
  }
  if (entry->op_context != nullptr) return_context(entry->op_context);
  return 1;
}

int register_memory(fid* domain, const void* start, std::size_t length, std::uint64_t access, std::uint64_t offset,
                    std::uint64_t /*wanted_key*/, std::uint64_t flags, fid_mr** made, void* context) {
  const std::uint64_t key = 0x5eed'0000'0000'0000 + ++real.calls;
  if (const int result = real.registration.reg(domain, start, length, access, offset, key, flags, made, context))
    return result;
  fid_mr& region = **made;
  real.regions[&region.fid] = {static_cast<const char*>(start), length, access, region.mem_desc, region.key};
  region.mem_desc = nullptr;
  region.key = FI_KEY_NOTAVAIL;

  static fi_ops table;
  table = real.region = *region.fid.ops;
  region.fid.ops = &table;
  table.bind = [](fid* self, fid* /*endpoint*/, std::uint64_t /*flags*/) {
    real.regions.at(self).is_bound = true;
    return 0;
  };
  table.control = [](fid* self, int command, void* /*argument*/) {
    require(command == FI_ENABLE && real.regions.at(self).is_bound, "a registration is enabled before it is bound");
    reinterpret_cast<fid_mr*>(self)->key = real.regions.at(self).key;
    reinterpret_cast<fid_mr*>(self)->mem_desc = self;
    return 0;
  };
  table.close = [](fid* self) {
    reinterpret_cast<fid_mr*>(self)->mem_desc = real.regions.extract(self).mapped().descriptor;
    return real.region.close(self);
  };
  return 0;
}

/// Undoes `fi_getinfo`'s changes, for the provider.
fi_info* as_the_provider_knows_it(const fi_info* info) {
  fi_info* copy = find<decltype(fi_dupinfo)>("fi_dupinfo")(info);
  copy->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
  copy->domain_attr->mr_mode &= ~modes;
  return copy;
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** made, void* context) {
  if (std::getenv("REFUSE_ENDPOINT") != nullptr) return -FI_ENOSPC;
  if (const int result = real.domain.endpoint(domain, as_the_provider_knows_it(info), made, context)) return result;
  fi_ops_msg& messages = replace((*made)->msg, real.messages);
  messages = {};
  messages.sendmsg = send;
  messages.inject = inject;
  messages.recv = receive;
  fi_ops_rma& transfers = replace((*made)->rma, real.transfers);
  transfers = {};
  transfers.readmsg = transfer<true>;
  transfers.writemsg = transfer<false>;
  replace((*made)->fid.ops, real.endpoint).close = [](fid* self) {
    require(real.regions.empty(), "an endpoint is closed while memory is bound to it");
    real.held.clear();
    return real.endpoint.close(self);
  };
  return 0;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** made, void* context) {
  require(attributes->wait_obj == FI_WAIT_NONE, "a queue wants a wait object");
  if (const int result = real.domain.cq_open(domain, attributes, made, context)) return result;
  fi_ops_cq& queue = replace((*made)->ops, real.queue);
  queue.read = read_queue;
  queue.readerr = read_error;
  return 0;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** made, void* context) {
  if (const int result = real.fabric.domain(fabric, as_the_provider_knows_it(info), made, context)) return result;
  fi_ops_domain& domain = replace((*made)->ops, real.domain);
  domain.endpoint = open_endpoint;
  domain.cq_open = open_queue;
  replace((*made)->mr, real.registration).reg = register_memory;
  return 0;
}

/// A provider that is layered on another calls these functions too, but not from Rondo's own program.
bool is_from_rondo(void* return_address) {
  Dl_info caller{};
  dladdr(return_address, &caller);
  return std::strstr(caller.dli_fname, "libfabric") == nullptr;
}

}  // namespace

int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags, const fi_info* hints,
               fi_info** info) {
  const int result = find<decltype(fi_getinfo)>("fi_getinfo")(version, node, service, flags, hints, info);
  if (result != 0 || !is_from_rondo(__builtin_return_address(0))) return result;
  require((hints->mode & FI_CONTEXT2) != 0 && (hints->domain_attr->mr_mode & modes) == modes, "a mode is not offered");
  require(hints->tx_attr->msg_order == 0 && hints->rx_attr->msg_order == 0, "an order is asked for");
  for (fi_info* each = *info; each != nullptr; each = each->next) {
    each->mode |= FI_CONTEXT2;
    each->domain_attr->mr_mode |= modes;
    each->ep_attr->max_msg_size = longest_message;
    each->tx_attr->inject_size = longest_inject;
    if (const char* name = std::getenv("PROVIDER_NAME")) each->fabric_attr->prov_name = strdup(name);
  }
  return 0;
}

int fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
  const auto open = find<decltype(fi_fabric)>("fi_fabric");
  if (!is_from_rondo(__builtin_return_address(0))) return open(attr, fabric, context);
  std::signal(SIGSEGV, [](int /*signal*/) { _exit(1); });
  fi_fabric_attr attributes = *attr;
  attributes.prov_name = strdup("tcp;ofi_rxm");
  if (const int result = open(&attributes, fabric, context)) return result;
  replace((*fabric)->ops, real.fabric).domain = open_domain;
  return 0;
}
