#pragma once

#include <memory>

#include "comm/verbs/device.hpp"

namespace rondo::comm {

/// One end of a reliable connection. One thread at a time may use it.
class QueuePair {
 public:
  /// The work requests that its send queue holds, besides one probe.
  static constexpr int depth = 31;
  /// Marks the completion of a probe that failed. One that succeeds has none.
  static constexpr std::uint64_t probe_id = ~std::uint64_t{0};

  /// What the other end needs to know.
  struct Card {
    std::uint32_t number = 0;
    std::uint32_t first_packet = 0;
    std::uint32_t longest_read = 0;
    std::uint16_t lid = 0;
    std::uint8_t mtu = 0;
    std::uint8_t gid_count = 0;
    std::array<Gid, 8> gid_table{};

    std::span<const Gid> gids() const {
      return std::span(gid_table).first(std::min<std::size_t>(gid_count, gid_table.size()));
    }
  };

  /// Where a peer may read.
  struct Window {
    std::uint64_t address = 0;
    std::uint64_t key = 0;

    Window() = default;
    Window(const void* start, const Device::Region& region)
        : address(reinterpret_cast<std::uint64_t>(start)), key(region->rkey) {}
  };

  /// Throws as `Device::create_queue_pair` does.
  explicit QueuePair(std::shared_ptr<const Device> device);

  const Card& card() const { return card_; }
  std::size_t longest_inline() const { return longest_inline_; }
  /// What both ends allow.
  std::size_t longest_read() const { return longest_read_; }

  /// How long the device waits before it repeats a packet. A real one may take a few times as long.
  static double seconds_per_try(double patience_seconds);

  /// Tells whether the device took the path. A peer that answers nothing for about `patience_seconds` is then an error,
  /// and one that is only short of receive buffers is waited for without end.
  bool try_connect(const Card& other, const Gid& own_gid, const Gid& other_gid, double patience_seconds);

  /// Without a key, the bytes go inline.
  void send(ConstBytes bytes, std::optional<std::uint32_t> key, std::uint32_t label, std::uint64_t id,
            bool signalled) const;
  void read(Window from, Bytes into, std::uint32_t key, std::uint64_t id, bool signalled) const;

 private:
  void post(ibv_send_wr& request, ConstBytes local, std::uint32_t key) const;

  std::shared_ptr<const Device> device_;
  std::shared_ptr<ibv_qp> pair_;
  Card card_;
  std::size_t longest_inline_ = 0;
  std::size_t longest_read_ = 0;
};

}  // namespace rondo::comm
