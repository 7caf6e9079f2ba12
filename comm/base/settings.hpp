#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rondo::comm {

enum class WaitMode { adaptive, spin, yield, sleep };

/// The transports that may be used.
struct Transports {
  bool shm = true;
  bool tcp = true;
  bool verbs = true;
  bool fabric = true;

  bool operator==(const Transports&) const = default;
};

/// The ports on which a job may listen, both ends included. By default the kernel chooses.
struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

/// How fast the ring connects every pair of ranks.
struct RingPacing {
  /// The most connects in flight from any rank, and to any rank.
  int window = 1;
  int steps_between_barriers = 64;
  /// If this is set, a program may put the ring off until a rank needs more peers than this, all of them at once.
  std::optional<int> harmless_peers = std::nullopt;
};

/// Which RDMA devices a job uses, and how its packets are marked on verbs.
struct RdmaSettings {
  /// Each is a device, a port as in "mlx5_0:1", or a domain of libfabric. An empty list allows all.
  std::vector<std::string> devices = {};
  /// By default it is the first of the port's table.
  std::optional<int> partition_key = std::nullopt;
  int service_level = 0;
  int traffic_class = 0;

  bool allows(const std::string& name) const { return devices.empty() || std::ranges::count(devices, name) > 0; }
};

inline constexpr std::size_t max_eager_bytes = 64 << 10;

/// What a user may choose about communication. Every process of a job has the same.
struct Settings {
  Transports transports = {};
  WaitMode wait = WaitMode::adaptive;
  /// The longest message that may travel before its receive is posted. By default each transport chooses.
  std::optional<std::size_t> eager_limit_bytes = std::nullopt;
  /// The most payload that a rank holds for receives not yet posted, all senders together.
  std::size_t unmatched_limit_bytes = 32 << 20;
  /// Whether ranks of a node may read and write each other's memory, for long messages and through regions.
  bool single_copy = true;

  /// These limit what all the ranks of a node may hold of its RDMA devices. By default only the devices do.
  std::optional<int> endpoints = std::nullopt;
  std::optional<std::size_t> locked_memory_bytes = std::nullopt;
  RdmaSettings rdma = {};

  PortRange ports = {};
  /// How long a rank goes on trying to reach another.
  double connect_timeout_seconds = 30;
  /// How long another node may fail to answer before it counts as lost.
  double host_timeout_seconds = 10;

  /// Whether each process records its phases, waits and messages.
  bool trace = false;
};

}  // namespace rondo::comm
