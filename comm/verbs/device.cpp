#include "comm/verbs/device.hpp"

#include <fcntl.h>

namespace rondo::comm {
namespace {

/// The completion queue has room for every request and receive that can be outstanding, and for failed probes.
constexpr int completion_count = 2048;
static_assert(completion_count >= Device::most_requests + Device::receive_buffers + 512);

Port open_port(const RdmaSettings& settings, const DeviceUsers& users) {
  const VerbsLibrary verbs;
  RdmaDevice::lockable_bytes();
  // Before Linux 5.12, a fork would otherwise part the process from the pages that the device uses.
  if (verbs.is_fork_initialized() == IBV_FORK_DISABLED) verbs.fork_init();
  return choose_port(verbs, settings, users);
}

ibv_srq* create_receive_queue(const VerbsLibrary& verbs, ibv_pd* domain) {
  ibv_srq_init_attr attributes{.srq_context = nullptr,
                               .attr = {.max_wr = Device::receive_buffers, .max_sge = 1, .srq_limit = 0}};
  return verbs.create_srq(domain, &attributes);
}

}  // namespace

Device::Device(const Settings& settings, const DeviceUsers& users)
    : Device(open_port(settings.rdma, users), settings, users) {}

Device::Device(Port port, const Settings& settings, const DeviceUsers& users)
    : RdmaDevice(port.name(), "queue pair", settings, users),
      port_(std::move(port)),
      domain_(granted(verbs_.alloc_pd(port_.context.get()), "a protection domain"), verbs_.dealloc_pd),
      channel_(granted(verbs_.create_comp_channel(port_.context.get()), "a completion channel"),
               verbs_.destroy_comp_channel),
      completions_(granted(verbs_.create_cq(port_.context.get(), completion_count, nullptr, channel_.get(), 0),
                           "a completion queue"),
                   verbs_.destroy_cq),
      buffer_registration_(
          granted(Device::register_with_device(all_buffers(), {.local_write = true}), "to register buffers")),
      receives_(granted(create_receive_queue(verbs_, domain_.get()), "a shared receive queue"), verbs_.destroy_srq) {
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

Registration Device::register_with_device(ConstBytes bytes, Rights rights) const {
  // Relaxed ordering is much faster on some processors, and a completion still follows the bytes that it reports.
  // libibverbs drops the flag where the kernel does not know it.
  const unsigned access =
      (rights.local_write ? IBV_ACCESS_LOCAL_WRITE : 0) | (rights.remote_read ? IBV_ACCESS_REMOTE_READ : 0) |
      (rights.remote_write ? IBV_ACCESS_REMOTE_WRITE : 0) | (rights.is_polled ? 0 : IBV_ACCESS_RELAXED_ORDERING);
  ibv_mr* region = verbs_.reg_mr(domain_.get(), const_cast<std::byte*>(bytes.data()), bytes.size(),
                                 reinterpret_cast<std::uintptr_t>(bytes.data()), access);
  if (region == nullptr) return nullptr;
  const auto owner = std::make_shared<std::pair<Owned<ibv_mr>, MemoryKeys>>(
      Owned<ibv_mr>(region, verbs_.dereg_mr), MemoryKeys{.local_key = region->lkey, .remote_key = region->rkey});
  return {owner, &owner->second};
}

std::shared_ptr<ibv_qp> Device::create_queue_pair(ibv_qp_cap& capacity) const {
  const Budget::Reservation reservation = reserve_connection();
  const std::string what = describe_latest_connection();
  ibv_qp_init_attr attributes{nullptr, completions_.get(), completions_.get(), receives_.get(), capacity, IBV_QPT_RC,
                              0};
  ibv_qp* pair = nullptr;
  // A device does not say beforehand how much it takes inline.
  while ((pair = verbs_.create_qp(domain_.get(), &attributes)) == nullptr && errno == EINVAL &&
         capacity.max_inline_data > 0) {
    capacity.max_inline_data /= 2;
    attributes.cap = capacity;
  }
  capacity = attributes.cap;
  return {granted(pair, what),
          [self = shared_from_this(), destroy = verbs_.destroy_qp, reservation](ibv_qp* ended) { destroy(ended); }};
}

template <class Pointer>
Pointer Device::granted(Pointer object, std::string_view what) const {
  if (object == nullptr) explain_refusal(what, std::generic_category().message(errno));
  return object;
}

}  // namespace rondo::comm
