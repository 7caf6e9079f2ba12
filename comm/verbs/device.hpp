#pragma once

#include <memory>

#include "comm/base/bytes.hpp"
#include "comm/base/settings.hpp"
#include "comm/memory/node_memory.hpp"
#include "comm/verbs/budget.hpp"
#include "comm/verbs/ports.hpp"

namespace rondo::comm {

template <class T>
using Owned = std::unique_ptr<T, int (*)(T*)>;

/// The ranks that share a node's devices and budgets, and which of them this one is.
struct DeviceUsers {
  std::shared_ptr<NodeMemory> node;
  int local_rank = 0;
  int local_ranks = 1;
  /// Each may have to reach this many ranks over the network.
  int peers = 0;
  topology::RankCpus cpus;
};

/// What one rank holds of an RDMA device, however many peers it has: one completion queue, one shared receive queue,
/// and buffers that are registered once and closed to remote access. Any thread may call.
class Device : public std::enable_shared_from_this<Device> {
 public:
  /// A buffer has room for 8 KiB of payload with its prefix.
  static constexpr std::size_t buffer_bytes = (8 << 10) + 64;
  /// The receive buffers have the first numbers.
  static constexpr int receive_buffers = 192;
  static constexpr int send_buffers = 96;
  /// The most work requests that all send queues may hold together. Each can give one completion.
  static constexpr int most_requests = 1024;
  /// This includes an allowance for the queues, which the driver locks too.
  static constexpr std::int64_t locked_bytes = (receive_buffers + send_buffers) * buffer_bytes + (256 << 10);
  static constexpr std::int64_t locked_bytes_per_queue_pair = 16 << 10;
  static std::int64_t locked_bytes_for(int pairs) { return locked_bytes + pairs * locked_bytes_per_queue_pair; }

  /// A registration of memory keeps the device open.
  using Registration = std::shared_ptr<const ibv_mr>;

  /// Throws an `Error` that says why the rank cannot use verbs.
  Device(const Settings& settings, const DeviceUsers& users);

  const VerbsLibrary& verbs() const { return verbs_; }
  const Port& port() const { return port_; }
  ibv_cq* completions() const { return completions_.get(); }
  /// The descriptor is readable after a completion, if `arm_completion_queue` came before it.
  int wake_descriptor() const { return channel_->fd; }
  void arm_completion_queue() const;

  Bytes buffer(int number) const { return {buffers_.get() + number * buffer_bytes, buffer_bytes}; }
  std::uint32_t buffer_key() const { return buffer_registration_->lkey; }
  /// The completion has the buffer's number as its id.
  void post_receive(int number) const;
  static bool is_receive(const ibv_wc& completion) { return completion.wr_id < receive_buffers; }
  /// Asks for one asynchronous event when few receives are left.
  void arm_receive_limit() const;

  /// Returns null if a limit on locked memory forbids it.
  Registration try_register(ConstBytes bytes, int access) const;
  /// Also returns null if the registration is too long to keep, or this rank keeps too many bytes already.
  Registration try_register_lasting(ConstBytes bytes, int access) const;
  /// Returns the most memory that one transfer or buffer should lock.
  std::size_t longest_registration() const;

  /// Throws an `Error` with the need and the limit if the node's budget or the device refuses.
  std::shared_ptr<ibv_qp> create_queue_pair(ibv_qp_cap& capacity) const;

 private:
  template <class T>
  Owned<T> own(T* object, int (*destroy)(T*), std::string_view what) const;
  [[noreturn]] void explain_refusal(std::string_view what) const;
  Budget::Reservation lock_memory(std::int64_t bytes) const;
  /// Returns this rank's share of the memory that its node may lock.
  std::int64_t lockable_share() const;

  DeviceUsers users_;
  VerbsLibrary verbs_;
  Port port_;
  Budget queue_pairs_;
  Budget locked_memory_;

  /// Lasting registrations take at most half of what the queues leave, so that transfers and other ranks find room.
  Budget lasting_memory_{std::make_shared<std::atomic<std::int64_t>>(),
                         (lockable_share() - locked_bytes_for(users_.peers)) / 2};
  Budget::Reservation own_memory_;
  Owned<ibv_pd> domain_;
  Owned<ibv_comp_channel> channel_;
  Owned<ibv_cq> completions_;
  Mapping<std::byte> buffers_;
  Owned<ibv_mr> buffer_registration_;
  Owned<ibv_srq> receives_;
};

}  // namespace rondo::comm
