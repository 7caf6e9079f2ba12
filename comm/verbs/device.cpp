#include "comm/verbs/device.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <limits>

namespace rondo::comm {
namespace {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t all_buffer_bytes = (Device::receive_buffers + Device::send_buffers) * Device::buffer_bytes;

/// The completion queue has room for every request and receive that can be outstanding, and for failed probes.
constexpr int completion_count = 2048;
static_assert(completion_count >= Device::most_requests + Device::receive_buffers + 512);

/// Raises the soft limit to the hard one, and returns it.
std::int64_t lockable_bytes() {
  rlimit limit = resource_limit(RLIMIT_MEMLOCK);
  limit.rlim_cur = limit.rlim_max;
  checked(setrlimit(RLIMIT_MEMLOCK, &limit), "raise the limit on locked memory");
  return static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_max, unlimited));
}

Port open_port(const VerbsLibrary& verbs, const DeviceUsers& users) {
  lockable_bytes();
  // Before Linux 5.12, a fork would otherwise part the process from the pages that the device uses.
  if (verbs.is_fork_initialized() == IBV_FORK_DISABLED) verbs.fork_init();
  return choose_port(verbs, users.cpus, users.local_rank);
}

Mapping<std::byte> map_buffers() {
  if (Mapping<std::byte> buffers = try_map_private(all_buffer_bytes, PROT_READ | PROT_WRITE)) return buffers;
  throw_mapping_failure("allocate buffers for verbs");
}

ibv_srq* create_receive_queue(const VerbsLibrary& verbs, ibv_pd* domain) {
  ibv_srq_init_attr attributes{.srq_context = nullptr,
                               .attr = {.max_wr = Device::receive_buffers, .max_sge = 1, .srq_limit = 0}};
  return verbs.create_srq(domain, &attributes);
}

std::int64_t kibibytes(std::int64_t bytes) { return (bytes + 1023) / 1024; }

}  // namespace

Device::Device(const Settings& settings, const DeviceUsers& users)
    : users_(users),
      port_(open_port(verbs_, users)),
      queue_pairs_({users.node, &users.node->endpoint_use().queue_pairs},
                   settings.endpoints.value_or(std::numeric_limits<int>::max())),
      locked_memory_({users.node, &users.node->endpoint_use().locked_bytes},
                     settings.locked_memory_bytes.value_or(unlimited)),
      own_memory_(lock_memory(locked_bytes)),
      domain_(own(verbs_.alloc_pd(port_.context.get()), verbs_.dealloc_pd, "a protection domain")),
      channel_(
          own(verbs_.create_comp_channel(port_.context.get()), verbs_.destroy_comp_channel, "a completion channel")),
      completions_(own(verbs_.create_cq(port_.context.get(), completion_count, nullptr, channel_.get(), 0),
                       verbs_.destroy_cq, "a completion queue")),
      buffers_(map_buffers()),
      buffer_registration_(own(verbs_.reg_mr(domain_.get(), buffers_.get(), all_buffer_bytes, IBV_ACCESS_LOCAL_WRITE),
                               verbs_.dereg_mr, "to register buffers")),
      receives_(own(create_receive_queue(verbs_, domain_.get()), verbs_.destroy_srq, "a shared receive queue")) {
  checked(fcntl(channel_->fd, F_SETFL, O_NONBLOCK), "set up a completion channel");
  for (int number = 0; number < receive_buffers; ++number) post_receive(number);
}

void Device::arm_completion_queue() const {
  ibv_cq* queue = nullptr;
  void* context = nullptr;
  while (verbs_.get_cq_event(channel_.get(), &queue, &context) == 0) verbs_.ack_cq_events(queue, 1);
  errno = ibv_req_notify_cq(completions_.get(), 0);
  if (errno != 0) throw_errno("arm a completion queue");
}

void Device::post_receive(int number) const {
  ibv_sge part{reinterpret_cast<std::uint64_t>(buffer(number).data()), buffer_bytes, buffer_key()};
  ibv_recv_wr request{static_cast<std::uint64_t>(number), nullptr, &part, 1};
  ibv_recv_wr* refused = nullptr;
  errno = ibv_post_srq_recv(receives_.get(), &request, &refused);
  if (errno != 0) throw_errno("post a receive on " + port_.name());
}

void Device::arm_receive_limit() const {
  // A device that refuses still works: it makes senders wait.
  ibv_srq_attr attributes{.max_wr = 0, .max_sge = 0, .srq_limit = receive_buffers / 3};
  verbs_.modify_srq(receives_.get(), &attributes, IBV_SRQ_LIMIT);
}

Device::Registration Device::try_register(ConstBytes bytes, int access) const {
  const Budget::Reservation reservation = locked_memory_.try_take(std::ssize(bytes));
  ibv_mr* region =
      reservation ? verbs_.reg_mr(domain_.get(), const_cast<std::byte*>(bytes.data()), bytes.size(), access) : nullptr;
  if (region == nullptr) return nullptr;
  return {region, [self = shared_from_this(), reservation](ibv_mr* ended) { self->verbs_.dereg_mr(ended); }};
}

Device::Registration Device::try_register_lasting(ConstBytes bytes, int access) const {
  if (bytes.size() > longest_registration()) return nullptr;
  const Budget::Reservation reservation = lasting_memory_.try_take(std::ssize(bytes));
  const Registration registration = reservation ? try_register(bytes, access) : nullptr;
  return {registration.get(), [registration, reservation](const ibv_mr* /*ended*/) {}};
}

std::int64_t Device::lockable_share() const {
  return std::min(lockable_bytes(), locked_memory_.limit() / users_.local_ranks);
}

/// Several transfers may be under way, in both directions.
std::size_t Device::longest_registration() const { return std::max<std::int64_t>(lockable_share() / 8, 256 << 10); }

std::shared_ptr<ibv_qp> Device::create_queue_pair(ibv_qp_cap& capacity) const {
  const std::string need = fmt::format("the node's ranks may need {}", std::int64_t{users_.local_ranks} * users_.peers);
  const Budget::Reservation endpoint = queue_pairs_.try_take(1);
  if (!endpoint)
    throw Error(fmt::format("the budget of {} queue pairs (--endpoints) is spent, and {}", queue_pairs_.limit(), need));
  const Budget::Reservation memory = lock_memory(locked_bytes_per_queue_pair);

  ibv_qp_init_attr attributes{nullptr, completions_.get(), completions_.get(), receives_.get(), capacity, IBV_QPT_RC,
                              0};
  ibv_qp* pair = nullptr;
  // A device does not say how much it takes inline.
  while ((pair = verbs_.create_qp(domain_.get(), &attributes)) == nullptr && errno == EINVAL &&
         capacity.max_inline_data > 0) {
    capacity.max_inline_data /= 2;
    attributes.cap = capacity;
  }
  if (pair == nullptr) explain_refusal(fmt::format("queue pair {}, where {}", queue_pairs_.used(), need));
  return {pair, [self = shared_from_this(), endpoint, memory](ibv_qp* ended) { self->verbs_.destroy_qp(ended); }};
}

template <class T>
Owned<T> Device::own(T* object, int (*destroy)(T*), std::string_view what) const {
  if (object == nullptr) explain_refusal(what);
  return {object, destroy};
}

void Device::explain_refusal(std::string_view what) const {
  const std::string reason = std::generic_category().message(errno);
  std::string text = fmt::format("{} refused {} ({})", port_.name(), what, reason);
  if (const std::int64_t need = locked_bytes_for(users_.peers); lockable_bytes() < need) {
    text += fmt::format("; the limit on locked memory (ulimit -l) is {} KiB, and a rank needs {}",
                        kibibytes(lockable_bytes()), kibibytes(need));
  }
  throw Error(text);
}

Budget::Reservation Device::lock_memory(std::int64_t bytes) const {
  if (Budget::Reservation reservation = locked_memory_.try_take(bytes)) return reservation;
  const std::int64_t need = users_.local_ranks * locked_bytes_for(users_.peers);
  throw Error(
      fmt::format("the budget of {} KiB of locked memory (--locked-memory) is spent, and the node's ranks may need {}",
                  kibibytes(locked_memory_.limit()), kibibytes(need)));
}

}  // namespace rondo::comm
