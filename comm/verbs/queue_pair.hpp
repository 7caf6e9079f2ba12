#pragma once

#include <memory>

#include "comm/protocol/frame.hpp"
#include "comm/verbs/device.hpp"

namespace rondo::comm {

/// One end of a reliable connection. One thread at a time may use it.
class QueuePair {
 public:
  /// The send queue holds this many work requests, besides one probe.
  static constexpr int depth = 31;
  /// Marks the completion of a probe that failed. One that succeeds has none.
  static constexpr std::uint64_t probe_id = ~std::uint64_t{0};

  /// What the other end needs to know.
  struct PeerInfo {
    std::uint32_t number = 0;
    std::uint32_t first_packet = 0;
    std::uint32_t longest_transfer = 0;
    std::uint16_t lid = 0;
    std::uint8_t mtu = 0;
    bool is_ethernet = false;
    std::uint8_t gid_count = 0;
    std::array<Gid, 8> gid_table{};

    std::span<const Gid> gids() const {
      return std::span(gid_table).first(std::min<std::size_t>(gid_count, gid_table.size()));
    }
  };

  /// Throws as `Device::create_queue_pair` does.
  explicit QueuePair(std::shared_ptr<const Device> device);

  const PeerInfo& info() const { return info_; }
  /// Some devices take nothing inline.
  std::size_t longest_inline() const { return longest_inline_; }
  /// Returns the longest read or write that both ends allow.
  std::size_t longest_transfer() const { return longest_transfer_; }

  /// Returns how long the device waits before it repeats a packet. A real one may take a few times as long.
  static double seconds_per_try(double timeout_seconds);

  /// Tells whether the device took the path. A peer that answers nothing for about the host time-out is then an error,
  /// and one that is only short of receive buffers is waited for without end.
  bool try_connect(const PeerInfo& other, const Gid& own_gid, const Gid& other_gid, const Settings& settings);

  /// Without a key, the bytes go inline.
  void send(ConstBytes bytes, std::optional<std::uint32_t> key, std::uint32_t immediate, std::uint64_t id,
            bool signalled) const;
  /// Posts an RDMA read or write. `key` is that of the local memory.
  void transfer(ibv_wr_opcode opcode, Bytes local, std::uint32_t key, const RemoteMemory& remote, std::uint64_t id,
                bool signalled) const;

 private:
  void post(ibv_send_wr& request, ConstBytes local, std::uint32_t key) const;

  std::shared_ptr<const Device> device_;
  std::shared_ptr<ibv_qp> pair_;
  PeerInfo info_;
  std::size_t longest_inline_ = 0;
  std::size_t longest_transfer_ = 0;
};

}  // namespace rondo::comm
