#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "comm/base/process_id.hpp"
#include "comm/base/settings.hpp"
#include "tests/simulator/random.hpp"

namespace rondo::sim {

inline constexpr int unlimited = std::numeric_limits<int>::max();

/// How the machines behave. By default they do nothing wrong.
struct Conditions {
  /// The delay until a rank that could run does.
  Delay turn{2e-6};
  /// The delay between two ranks. Each pair keeps its order, and no two pairs do.
  Delay wire{25e-6};
  /// The delay between a rank and the launcher, which also keeps the order.
  Delay launcher{200e-6};
  /// How many frames from one rank to another may be unread.
  int frames_per_link = 4;
  /// The frames that leave a host take turns on its one link.
  double bytes_per_second = std::numeric_limits<double>::infinity();
  double seconds_per_frame = 0;

  /// How many connects a listener's queue holds, and how long it takes to answer one.
  int backlog = unlimited;
  double answer_seconds = 100e-6;
  double refusal_chance = 0;
  /// These limit each host. A pair without an RDMA endpoint at both ends uses TCP, and a connect without a socket
  /// fails.
  int endpoints = 0;
  int sockets = unlimited;
  /// The chance that memory cannot be registered for a get or put.
  double unregistered_chance = 0;
};

/// A process is stopped for a time, as by SIGSTOP and SIGCONT.
struct Stop {
  comm::ProcessId process{};
  double at_seconds = 0;
  double for_seconds = 0;
};

/// A process dies. The launcher takes it for an ordinary end, so the other ranks have to find out for themselves.
struct Death {
  comm::ProcessId process{};
  double at_seconds = 0;
};

struct Scenario {
  std::uint64_t seed = 1;
  /// The host of each rank. Hosts are numbered from 0.
  std::vector<int> hosts = {};
  comm::Settings settings = {};
  /// Without it, connections are lazy. With `harmless_peers`, it is put off as in a simulation.
  std::optional<comm::RingPacing> ring = std::nullopt;
  Conditions conditions = {};
  std::optional<Stop> stop = std::nullopt;
  std::optional<Death> death = std::nullopt;
};

/// What one host's network has seen.
struct HostCounts {
  /// Packets that asked for a connection and found its queue full.
  std::int64_t overflows = 0;
  /// Connects to the host that ran out of time, or were refused.
  std::int64_t timeouts = 0;
  std::int64_t refusals = 0;
  int longest_queue = 0;
  /// The connects that its ranks have tried.
  std::int64_t dials = 0;
  /// Its link is busy until then.
  double sending_until = 0;
  /// These count what is in use at the end.
  int sockets = 0;
  int endpoints = 0;
};

enum class Ending {
  completed,
  /// The deadlock detector ended the job.
  deadlocked,
  /// A rank threw.
  failed,
  /// Nothing more happened, and nothing was reported.
  hung,
};

struct Outcome {
  Ending ending = Ending::hung;
  std::string report = "the job hung in silence";
  double seconds = 0;
  std::vector<comm::ProcessId> deadlocked_processes;
  std::int64_t queries = 0;
  std::vector<HostCounts> hosts;
  /// Differs between any two runs that differ in the time of an event or in the frames that crossed the network.
  std::uint64_t trace = 0;
};

}  // namespace rondo::sim
