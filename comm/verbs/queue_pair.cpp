#include "comm/verbs/queue_pair.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace rondo::comm {
namespace {

/// With 7, the greatest value, Soft-RoCE would retry for ever.
constexpr std::uint8_t transport_retries = 6;
constexpr std::uint8_t endless_retries = 7;

/// Returns the code for 1.28 ms, or for 41 ms on Soft-RoCE. There the kernel sends each retry, and those of dozens of
/// senders would take the core that the receiver needs to free its buffers.
std::uint8_t pause_when_receiver_is_busy(const Port& port) {
  constexpr std::uint32_t soft_roce_vendor = 0xffffff;
  return port.limits.vendor_id == soft_roce_vendor ? 24 : 14;
}

/// The device waits this long, times a power of 2, for each try.
constexpr double timeout_unit_seconds = 4.096e-6;

std::uint8_t timeout_exponent(double timeout_seconds) {
  return static_cast<std::uint8_t>(
      std::clamp(std::ceil(std::log2(timeout_seconds / (transport_retries + 1) / timeout_unit_seconds)), 14.0, 31.0));
}

}  // namespace

QueuePair::QueuePair(std::shared_ptr<const Device> device) : device_(std::move(device)) {
  ibv_qp_cap capacity{
      .max_send_wr = depth + 1, .max_recv_wr = 0, .max_send_sge = 1, .max_recv_sge = 0, .max_inline_data = 192};
  pair_ = device_->create_queue_pair(capacity);
  longest_inline_ = capacity.max_inline_data;

  const Port& port = device_->port();
  // Packets for an earlier queue pair of the same number may still be about.
  info_ = {.number = pair_->qp_num,
           .first_packet = std::random_device()() % (1 << 24),
           .longest_transfer = static_cast<std::uint32_t>(
               std::min<std::size_t>(device_->longest_registration(), port.attributes.max_msg_sz)),
           .lid = port.attributes.lid,
           .mtu = static_cast<std::uint8_t>(port.attributes.active_mtu),
           .is_ethernet = port.is_ethernet(),
           // InfiniBand routes by the LID, so a second GID would only try the same path again.
           .gid_count =
               static_cast<std::uint8_t>(std::min(port.gids.size(), port.is_ethernet() ? info_.gid_table.size() : 1))};
  std::copy_n(port.gids.begin(), info_.gid_count, info_.gid_table.begin());
}

double QueuePair::seconds_per_try(double timeout_seconds) {
  return std::ldexp(timeout_unit_seconds, timeout_exponent(timeout_seconds));
}

bool QueuePair::try_connect(const PeerInfo& other, const Gid& own_gid, const Gid& other_gid, const Settings& settings) {
  const Port& port = device_->port();
  longest_transfer_ = std::min(info_.longest_transfer, other.longest_transfer);

  ibv_qp_attr attributes{};  // NOLINT(bugprone-invalid-enum-default-initialization): verbs wants zeros
  attributes.port_num = attributes.ah_attr.port_num = port.number;
  attributes.pkey_index = port.partition_index;
  attributes.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
  attributes.path_mtu = static_cast<ibv_mtu>(std::min(info_.mtu, other.mtu));
  attributes.dest_qp_num = other.number;
  attributes.rq_psn = other.first_packet;
  attributes.sq_psn = info_.first_packet;
  attributes.max_dest_rd_atomic = attributes.max_rd_atomic = 1;
  attributes.min_rnr_timer = pause_when_receiver_is_busy(device_->port());
  attributes.rnr_retry = endless_retries;
  attributes.retry_cnt = transport_retries;
  attributes.timeout = timeout_exponent(settings.host_timeout_seconds);

  attributes.ah_attr.dlid = other.lid;
  attributes.ah_attr.sl = static_cast<std::uint8_t>(settings.rdma.service_level);
  attributes.ah_attr.is_global = port.is_ethernet() || (port.attributes.flags & IBV_QPF_GRH_REQUIRED) != 0 ? 1 : 0;
  std::ranges::copy(other_gid.bytes, attributes.ah_attr.grh.dgid.raw);
  attributes.ah_attr.grh.sgid_index = own_gid.index;
  attributes.ah_attr.grh.hop_limit = 64;
  attributes.ah_attr.grh.traffic_class = static_cast<std::uint8_t>(settings.rdma.traffic_class);

  const auto move_to = [&](ibv_qp_state state, int mask) {
    attributes.qp_state = state;
    return device_->verbs().modify_qp(pair_.get(), &attributes, IBV_QP_STATE | mask) == 0;
  };
  return move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) &&
         move_to(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) &&
         move_to(IBV_QPS_RTS,
                 IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT);
}

void QueuePair::send(ConstBytes bytes, std::optional<std::uint32_t> key, std::uint32_t immediate, std::uint64_t id,
                     bool signalled) const {
  ibv_send_wr request{};
  request.wr_id = id;
  request.opcode = IBV_WR_SEND_WITH_IMM;
  request.send_flags = (signalled ? IBV_SEND_SIGNALED : 0) | (key || bytes.empty() ? 0 : IBV_SEND_INLINE);
  request.imm_data = htonl(immediate);
  post(request, bytes, key.value_or(0));
}

void QueuePair::transfer(ibv_wr_opcode opcode, Bytes local, std::uint32_t key, const RemoteMemory& remote,
                         std::uint64_t id, bool signalled) const {
  ibv_send_wr request{};
  request.wr_id = id;
  request.opcode = opcode;
  request.send_flags = signalled ? IBV_SEND_SIGNALED : 0;
  request.wr.rdma = {remote.address, static_cast<std::uint32_t>(remote.key)};
  post(request, local, key);
}

void QueuePair::post(ibv_send_wr& request, ConstBytes local, std::uint32_t key) const {
  ibv_sge part{reinterpret_cast<std::uint64_t>(local.data()), static_cast<std::uint32_t>(local.size()), key};
  request.sg_list = &part;
  // To some devices a part of length 0 means 2 GiB.
  request.num_sge = local.empty() ? 0 : 1;
  ibv_send_wr* refused = nullptr;
  errno = ibv_post_send(pair_.get(), &request, &refused);
  if (errno != 0) throw_errno("post a request on " + device_->port().name());
}

}  // namespace rondo::comm
