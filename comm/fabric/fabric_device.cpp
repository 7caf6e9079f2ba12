#include "comm/fabric/fabric_device.hpp"

#include <fmt/ranges.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>

#include <cstdlib>

namespace rondo::comm {
namespace {

/// Some settings reach providers only through the environment. A user's own values are kept.
FabricDomain prepare_domain(const Settings& settings, const DeviceUsers& users, const JobKey& job_key) {
  RdmaDevice::lockable_bytes();
  // Providers size their queues by this. Their default is too small for a large job, and too large for some devices.
  setenv("FI_UNIVERSE_SIZE", std::to_string(std::max(users.peers, 64)).c_str(), 0);
  // With a receive queue for each connection, rxm up to 2.6 uses freed memory when a peer ends.
  setenv("FI_OFI_RXM_USE_SRX", "1", 0);
  const FabricDomain domain = choose_domain({}, settings, users);
  if (domain.provider() == "opx") setenv("FI_OPX_UUID", fmt::format("{:02x}", fmt::join(job_key, "")).c_str(), 0);
  return domain;
}

}  // namespace

FabricDevice::FabricDevice(const Settings& settings, const DeviceUsers& users, const JobKey& job_key)
    : FabricDevice(prepare_domain(settings, users, job_key), settings, users, job_key) {}

FabricDevice::FabricDevice(const FabricDomain& domain, const Settings& settings, const DeviceUsers& users,
                           const JobKey& job_key)
    : RdmaDevice(domain.name(), "connection", settings, users),
      info_(library_.dupinfo(domain.info.get()), library_.freeinfo) {
  if (domain.provider() == "psm2") {
    // PSM2 wants a key of its own for each job. The info frees it.
    info_->ep_attr->auth_key = static_cast<std::uint8_t*>(std::malloc(job_key.size()));
    info_->ep_attr->auth_key_size = job_key.size();
    std::ranges::copy(job_key, info_->ep_attr->auth_key);
  }
  if (settings.transports.shm) {
    // A provider would otherwise make files in /dev/shm, which outlive a rank that is killed.
    for (std::uint64_t* caps : {&info_->caps, &info_->tx_attr->caps, &info_->rx_attr->caps}) *caps &= ~FI_LOCAL_COMM;
  }
  fi_av_attr table{};
  table.type = info_->domain_attr->av_type;
  table.count = users.peers;
  // The queue has no wait object, since several providers have none that a process can sleep on with others.
  fi_cq_attr queue{};
  queue.format = FI_CQ_FORMAT_MSG;
  queue.size = 2048;

  open(fabric_, "a fabric", [&](auto** made) { return library_.fabric(info_->fabric_attr, made, nullptr); });
  open(domain_, "a domain", [&](auto** made) { return fi_domain(fabric_.get(), info_.get(), made, nullptr); });
  open(addresses_, "an address vector", [&](auto** made) { return fi_av_open(domain_.get(), &table, made, nullptr); });
  open(completions_, "a completion queue",
       [&](auto** made) { return fi_cq_open(domain_.get(), &queue, made, nullptr); });
  open(endpoint_, "an endpoint", [&](auto** made) { return fi_endpoint(domain_.get(), info_.get(), made, nullptr); });
  require(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "an address vector");
  require(fi_ep_bind(endpoint_.get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "a completion queue");
  if (domain.provider() == "efa") {
    // EFA aborts the process at a failed handshake unless it has a queue to report that in. The probe notices anyway.
    fi_eq_attr events{};
    open(events_, "an event queue", [&](auto** made) { return fi_eq_open(fabric_.get(), &events, made, nullptr); });
    require(fi_ep_bind(endpoint_.get(), &events_->fid, 0), "an event queue");
  }
  require(fi_enable(endpoint_.get()), "an endpoint");
  std::size_t length = address_.size();
  require(fi_getname(&endpoint_->fid, address_.data(), &length), "an address");

  buffer_registration_ = FabricDevice::register_with_device(all_buffers(), {.local_write = true});
  if (!buffer_registration_) explain_refusal("to register buffers", library_.strerror(errno));
  for (int number = 0; number < receive_buffers + send_buffers; ++number)
    (number < receive_buffers ? unposted_receives_ : free_sends_).push_back(number);
  post_receives();
}

template <class T>
void FabricDevice::open(Object<T>& object, std::string_view what, const auto& call) {
  T* made = nullptr;
  require(call(&made), what);
  object.reset(made);
}

void FabricDevice::require(ssize_t result, std::string_view what) const {
  if (result < 0) explain_refusal(what, library_.strerror(static_cast<int>(-result)));
}

bool FabricDevice::is_posted(ssize_t result, std::string_view what) const {
  if (result != -FI_EAGAIN) require(result, what);
  return result == 0;
}

/// Sets `errno` if it fails.
Registration FabricDevice::register_with_device(ConstBytes bytes, Rights rights) const {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t access = FI_SEND | FI_WRITE | (rights.local_write ? FI_RECV | FI_READ : 0) |
                               (rights.remote_read ? FI_REMOTE_READ : 0) | (rights.remote_write ? FI_REMOTE_WRITE : 0);
  // A key that Rondo chooses is random, so that a stranger cannot guess it. If it is taken, the message is copied.
  const std::size_t key_bytes = std::clamp<std::size_t>(info_->domain_attr->mr_key_size, 1, 8);
  const std::uint64_t key = std::uniform_int_distribution<std::uint64_t>(0, ~0ULL >> (65 - 8 * key_bytes))(random_);

  fid_mr* made = nullptr;
  errno = -fi_mr_reg(domain_.get(), bytes.data(), bytes.size(), access, 0, key, 0, &made, nullptr);
  if (errno != 0) return nullptr;
  Object<fid_mr> region(made);
  if (has_mode(FI_MR_ENDPOINT)) {
    errno = -fi_mr_bind(made, &endpoint_->fid, 0);
    if (errno == 0) errno = -fi_mr_enable(made);
    if (errno != 0) return nullptr;
  }
  const auto keys = std::make_shared<MemoryKeys>(
      MemoryKeys{.descriptor = fi_mr_desc(made),
                 .remote_key = fi_mr_key(made),
                 .origin = has_mode(FI_MR_VIRT_ADDR) ? 0 : reinterpret_cast<std::uintptr_t>(bytes.data())});
  return {keys.get(), [this, keys, place = regions_.insert(regions_.end(), std::move(region))](const MemoryKeys*) {
            const std::scoped_lock relock(mutex_);
            regions_.erase(place);
          }};
}

fi_addr_t FabricDevice::add_peer(const Address& address) {
  if (!endpoint_) throw Error("the endpoint on " + name() + " was closed when an exception ended a transfer");
  fi_addr_t added = FI_ADDR_NOTAVAIL;
  const int count = fi_av_insert(addresses_.get(), address.data(), 1, &added, 0, nullptr);
  require(count == 0 ? -FI_EADDRNOTAVAIL : count, describe_latest_connection());
  return added;
}

void FabricDevice::remove_peer(fi_addr_t address) { fi_av_remove(addresses_.get(), &address, 1, 0); }

std::optional<int> FabricDevice::try_send(fi_addr_t to, ProcessId peer, Request::Kind kind,
                                          std::array<ConstBytes, 3> parts) {
  if (free_sends_.empty()) return std::nullopt;
  const int number = free_sends_.back();
  iovec whole{buffer(number).data(), 0};
  for (const ConstBytes part : parts) {
    move_bytes(part, buffer(number).data() + whole.iov_len);
    whole.iov_len += part.size();
  }
  // A longer message would only be copied again.
  if (kind == Request::Kind::send && whole.iov_len <= std::min<std::size_t>(info_->tx_attr->inject_size, 256)) {
    if (!is_posted(fi_inject(endpoint_.get(), whole.iov_base, whole.iov_len, to), "a message")) return std::nullopt;
    return 0;
  }

  Request& request = requests_[number] = {.kind = kind, .peer = peer};
  void* descriptor = buffer_registration_->descriptor;
  const fi_msg message{&whole, &descriptor, 1, to, &request, 0};
  const std::uint64_t flags = FI_COMPLETION | (kind == Request::Kind::control ? FI_TRANSMIT_COMPLETE : 0);
  if (!is_posted(fi_sendmsg(endpoint_.get(), &message, flags), "a message")) return std::nullopt;
  free_sends_.pop_back();
  return 1;
}

bool FabricDevice::try_transfer(fi_addr_t peer, bool is_read, Bytes local, const MemoryKeys& keys,
                                const RemoteMemory& remote, Request& request) {
  const iovec here{local.data(), local.size()};
  const fi_rma_iov there{remote.address, local.size(), remote.key};
  void* descriptor = keys.descriptor;
  const fi_msg_rma message{&here, &descriptor, 1, peer, &there, 1, &request, 0};
  return is_read ? is_posted(fi_readmsg(endpoint_.get(), &message, FI_COMPLETION), "a read")
                 : is_posted(fi_writemsg(endpoint_.get(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE), "a write");
}

bool FabricDevice::poll(const std::function<void(const Completion&)>& handle) {
  if (!endpoint_) return false;
  std::array<fi_cq_msg_entry, 32> batch;
  const ssize_t count = fi_cq_read(completions_.get(), batch.data(), batch.size());
  if (count == -FI_EAVAIL) {
    fi_cq_err_entry failed{};
    if (fi_cq_readerr(completions_.get(), &failed, 0) == 1)
      pass_on(failed.op_context, 0, library_.strerror(std::abs(failed.err)), handle);
  } else if (count != -FI_EAGAIN) {
    require(count, "to be polled");
    for (const fi_cq_msg_entry& entry : std::span(batch).first(count)) pass_on(entry.op_context, entry.len, {}, handle);
  }
  post_receives();
  return count > 0 || count == -FI_EAVAIL;
}

void FabricDevice::pass_on(void* context, std::size_t bytes, std::string error,
                           const std::function<void(const Completion&)>& handle) {
  const auto* request = static_cast<const Request*>(context);
  if (request == nullptr || request->kind == Request::Kind::transfer) return handle({request, {}, std::move(error)});
  const auto number = static_cast<int>(request - requests_.data());
  const bool is_receive = request->kind == Request::Kind::receive;
  handle({request, is_receive ? buffer(number).first(bytes) : Bytes(), std::move(error)});
  (is_receive ? unposted_receives_ : free_sends_).push_back(number);
}

void FabricDevice::post_receives() {
  for (; !unposted_receives_.empty(); unposted_receives_.pop_back()) {
    const int number = unposted_receives_.back();
    const ssize_t result = fi_recv(endpoint_.get(), buffer(number).data(), longest_send(),
                                   buffer_registration_->descriptor, FI_ADDR_UNSPEC, &requests_[number]);
    if (!is_posted(result, "a receive")) return;
  }
}

void FabricDevice::shut_down() noexcept {
  // An endpoint cannot be closed while memory is bound to it. Other memory cannot be closed while an operation uses it.
  if (!has_mode(FI_MR_ENDPOINT)) endpoint_ = nullptr;
  for (Object<fid_mr>& region : regions_) region = nullptr;
  endpoint_ = nullptr;
}

}  // namespace rondo::comm
